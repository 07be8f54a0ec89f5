package train

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/model"
)

const defaultImageKind = models.ResNet

// imageRecipe is that of a cnn or a resnet. It never flips, as a mirror turns some digits, letters and signs into others.
func imageRecipe(kind string, rows int, image model.Image) recipe {
	const pixelsToAShift = 14
	r := recipe{
		batch: min(max(1<<bits.Len(uint(rows/256)), 32), 128), lr: 3e-3, weightDecay: 0.05,
		steps: 3000, leastEpochs: 10, mostEpochs: 100,
		shift: min(image.Height, image.Width) / pixelsToAShift,
	}
	if kind == models.CNN {
		r.dropout = 0.2
	} else {
		r.leastReplicaRows = 8
	}
	return r
}
