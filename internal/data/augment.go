package data

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/compute/detmath"
	"github.com/lockstep/lockstep/internal/data/pixels"
)

// An Augmenter flips and shifts the images of training. What it does to one depends on the seed, the epoch and the row alone.
type Augmenter struct {
	shape pixels.Shape
	seed  uint64
	flip  bool
	shift int
}

// NewAugmenter follows the options Flip and Shift. With neither, it changes nothing.
func NewAugmenter(e *Encoder, o Options, seed uint64) (Augmenter, error) {
	shape := e.Image()
	if side := min(shape.Height, shape.Width); o.Shift > 0 && o.Shift >= side {
		return Augmenter{}, fmt.Errorf("data.shift is %d pixels, and must be less than the images' shorter side, %d", o.Shift, side)
	}
	return Augmenter{shape, seed, o.Flip, o.Shift}, nil
}

// Apply changes a batch that holds these rows of the training set.
func (a Augmenter) Apply(b *Batch, epoch int64, rows []int32) {
	if !a.flip && a.shift == 0 {
		return
	}
	var source detmath.Source
	for i, row := range rows {
		image := b.Features[i*a.shape.Len():][:a.shape.Len()]
		source.Seed(augmentStream, a.seed, uint64(epoch), uint64(row))
		if below(2, &source) == 1 && a.flip {
			a.mirror(image)
		}
		down := below(2*a.shift+1, &source) - a.shift
		right := below(2*a.shift+1, &source) - a.shift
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
