package sample

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/compute/detmath"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/pixels"
)

// An Augmenter flips and shifts the images of training. What it does to one depends on the seed, the epoch and the row alone.
type Augmenter struct {
	shape pixels.Shape
	seed  uint64
	flip  bool
	shift int
}

// NewAugmenter follows the keys data.flip and data.shift. With neither, it changes nothing.
func NewAugmenter(shape pixels.Shape, flip bool, shift int, seed uint64) (Augmenter, error) {
	if side := min(shape.Height, shape.Width); shift > 0 && shift >= side {
		return Augmenter{}, fmt.Errorf("data.shift is %d pixels, and must be less than the images' shorter side, %d", shift, side)
	}
	return Augmenter{shape, seed, flip, shift}, nil
}

// Apply changes a batch that holds these rows of the training set.
func (a Augmenter) Apply(b *encode.Batch, epoch int64, rows []int32) {
	if !a.flip && a.shift == 0 {
		return
	}
	var source detmath.Source
	for i, row := range rows {
		image := b.Features[i*a.shape.Len():][:a.shape.Len()]
		source.Seed(augmentStream, a.seed, uint64(epoch), uint64(row))
		if source.Below(2) == 1 && a.flip {
			a.mirror(image)
		}
		down := source.Below(2*a.shift+1) - a.shift
		right := source.Below(2*a.shift+1) - a.shift
		a.move(image, down, right)
	}
}

// mirror swaps left and right.
func (a Augmenter) mirror(image []float32) {
	channels := a.shape.Channels
	for line := range slices.Chunk(image, a.shape.Width*channels) {
		for left, right := 0, len(line)-channels; left < right; left, right = left+channels, right-channels {
			for c := range channels {
				line[left+c], line[right+c] = line[right+c], line[left+c]
			}
		}
	}
}

func (a Augmenter) move(image []float32, down, right int) {
	lineLength := a.shape.Width * a.shape.Channels
	slide(image, down*lineLength)
	for line := range slices.Chunk(image, lineLength) {
		slide(line, right*a.shape.Channels)
	}
}

// slide moves values towards their end, or their start if by is negative, and fills up with zeros.
func slide(values []float32, by int) {
	if by >= 0 {
		copy(values[by:], values)
		clear(values[:by])
	} else {
		clear(values[copy(values, values[-by:]):])
	}
}
