package train

import (
	"fmt"
	"math/bits"

	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/model"
)

const defaultImageKind = models.ResNet

// imageRecipe is that of a cnn or a resnet. It never flips, as a mirror turns some digits, letters and signs into others.
func imageRecipe(kind string, rows int, image model.Image) recipe {
	const pixelsToAShift = 14
	r := recipe{
		batch: min(max(1<<bits.Len(uint(rows/256)), 32), 128), lr: 0.01, weightDecay: 0.05,
		steps: 3000, leastEpochs: 10, mostEpochs: 100,
		shift: min(image.Height, image.Width) / pixelsToAShift,
	}
	dropout := 0.2
	if rows < fewRows {
		dropout, r.weightDecay = 0.5, 0.3
	}
	if kind == models.CNN {
		r.lr, r.dropout = 3e-3, dropout
	}
	return r
}

// suitReplicasToBatchNorm leaves each replica enough rows to take statistics of, or warns if the job's own count does not.
func (j *jobKeys) suitReplicasToBatchNorm(rows int) (warnings []string) {
	const enoughRows, tooFewRows = 8, 3
	batch := min(j.Batch, rows)
	if j.open("replicas", j.Replicas == defaultJob().Replicas) {
		j.Replicas = min(max(batch/enoughRows, 1), j.Replicas)
	}
	if j.Replicas == 1 || batch/j.Replicas > tooFewRows {
		return nil
	}
	return []string{fmt.Sprintf("warning: a resnet normalises by the rows of one replica, and %d replicas share only %d; lower replicas, or raise batch", j.Replicas, batch)}
}
