package models

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/model"
)

const (
	maxStages   = 16
	maxChannels = 1 << 13
	// maxBlocks keeps a resnet's weights, moments and best weights within the tensors that a state may have.
	maxBlocks = 200
)

// The values of model.stem.
const (
	smallStem = "3x3"
	largeStem = "7x7"
)

// ImageKeys are the keys of the built-in convolutional networks. Zero leaves one to its default.
type ImageKeys struct {
	// Channels holds the width of each convolution of a cnn, or of each stage of a resnet.
	Channels []int `toml:"channels,omitempty" json:"channels,omitempty"`
	// Blocks counts the residual blocks of each stage.
	Blocks jobkey.Counts `toml:"blocks,omitempty" json:"blocks,omitempty"`
	// Stem is a resnet's first layer. The small one keeps the image's size, and the large one leaves a quarter of each side.
	Stem string `toml:"stem,omitempty" json:"stem,omitempty"`
}

// IsConvolutional reports whether the keys are those of a built-in network for images.
func (k Keys) IsConvolutional() bool { return (k.Kind == CNN || k.Kind == ResNet) && k.Own == nil }

func (k ImageKeys) checkImageKeys() (err error) {
	switch {
	case len(k.Channels) > maxStages:
		return jobkey.Bad("model.channels", "must list from 1 to %d widths, not %d", maxStages, len(k.Channels))
	case len(k.Blocks) > 1 && len(k.Channels) > 0 && len(k.Blocks) != len(k.Channels): // The default channels come with the data.
		return jobkey.Bad("model.blocks", "lists %d stages, but model.channels lists %d: give both the same length, or one number of blocks for all stages", len(k.Blocks), len(k.Channels))
	case k.Stem != "":
		err = jobkey.OneOf("model.stem", k.Stem, smallStem, largeStem)
	}
	for _, count := range k.Blocks {
		err = cmp.Or(err, jobkey.Within("model.blocks", count, 1, maxBlocks))
	}
	blocks := 0
	for stage, width := range k.Channels {
		err = cmp.Or(err, jobkey.Within("model.channels", width, 1, maxChannels))
		blocks += k.blocksOf(stage)
	}
	if err == nil && blocks > maxBlocks {
		return jobkey.Bad("model.blocks", "gives %d blocks in all, and the limit is %d", blocks, maxBlocks)
	}
	return err
}

func (k ImageKeys) blocksOf(stage int) int {
	if len(k.Blocks) == 0 {
		return 0
	}
	return k.Blocks[min(stage, len(k.Blocks)-1)]
}

// CompleteImage gives the unset keys of a cnn or a resnet the defaults that suit an image's size. It leaves other kinds alone.
func (k *Keys) CompleteImage(image model.Image) {
	switch {
	case !k.IsConvolutional():
	case k.Kind == CNN:
		k.completeCNN(image)
	default:
		k.completeResNet(image)
	}
}

// completeCNN pools until few pixels are left, as the first hidden layer has a weight for each of them.
func (k *Keys) completeCNN(image model.Image) {
	const fewPixels, firstWidth, widest = 8 * 8, 32, 128
	if k.Hidden == nil {
		k.Hidden = []int{128}
	}
	if len(k.Channels) > 0 {
		return
	}
	for width := firstWidth; ; width = min(2*width, widest) {
		k.Channels, image = append(k.Channels, width), pooled(image, width)
		if image.Height*image.Width <= fewPixels || min(image.Height, image.Width) < poolSize {
			return
		}
	}
}

// completeResNet keeps the network small enough to learn on a few cores in minutes.
func (k *Keys) completeResNet(image model.Image) {
	const largeImage = 64 * 64
	pixels := image.Height * image.Width
	if k.Stem == "" {
		if k.Stem = smallStem; pixels >= largeImage {
			k.Stem = largeStem
		}
	}
	switch {
	case len(k.Channels) > 0:
	case k.Stem == smallStem:
		k.Channels = []int{16, 32, 64}
	case pixels < 4*largeImage:
		k.Channels = []int{32, 64, 128}
	default:
		k.Channels = []int{32, 64, 128, 256}
	}
	if len(k.Blocks) <= 1 {
		k.Blocks = slices.Repeat([]int{max(k.blocksOf(0), 1)}, len(k.Channels))
	}
}
