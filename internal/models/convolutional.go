package models

import (
	"cmp"
	"math/bits"

	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
)

// newConvolutional builds a cnn or a resnet from keys that [Keys.CompleteImage] has filled.
func newConvolutional(k Keys, b model.Blueprint) (model.Network, error) {
	if err := cmp.Or(k.Check(), CheckPlainData(b)); err != nil {
		return model.Network{}, err
	}
	if err := k.fitsImages(b); err != nil {
		return model.Network{}, err
	}
	var forward func(model.Pass) nn.Value
	layers := nn.NewBuilder(b.Seed)
	if k.Kind == CNN {
		forward = newCNN(layers, k, b).forward
	} else {
		forward = newResNet(layers, k.ImageKeys, b).forward
	}
	return model.Network{Params: layers.Params(), Buffers: layers.Buffers(), Forward: forward}, layers.Err()
}

// fitsImages reports why a cnn or a resnet does not suit the data, or is beyond the limits on it.
func (k Keys) fitsImages(b model.Blueprint) error {
	image := b.Image
	pools := bits.Len(uint(min(image.Height, image.Width))) - 1 // that leave a pixel
	switch {
	case image == model.Image{}:
		return jobkey.Bad("model.kind", `is %q, which needs images: give a folder of them, or an array of [N, H, W] or [N, H, W, C], or use "mlp"`, k.Kind)
	case len(k.Channels) == 0:
		return jobkey.Bad("model.channels", "must list a width")
	case k.Kind == ResNet && len(k.Blocks) == 0:
		return jobkey.Bad("model.blocks", "is missing")
	case k.Kind == CNN && pools == 0:
		return jobkey.Bad("model.kind", `is "cnn", whose pools cannot halve an image of %d by %d pixels: use "resnet" or "mlp"`, image.Height, image.Width)
	case k.Kind == CNN && len(k.Channels) > pools:
		return jobkey.Bad("model.channels", "lists %d widths, but the pool after each halves the image, and one of %d by %d pixels allows at most %d",
			len(k.Channels), image.Height, image.Width, pools)
	}
	switch parameters := k.imageCost(b).parameters; {
	case parameters <= maxParameters:
		return nil
	case k.Kind == CNN:
		return jobkey.Bad("model.channels", "and model.hidden give more than the limit of %d parameters on these images: "+
			"narrow the layers, or list more channels, as each of those halves the image", maxParameters)
	default:
		return jobkey.Bad("model.channels", "and model.blocks give %d parameters, and the limit is %d", parameters, maxParameters)
	}
}
