package sample

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/pixels"
	"github.com/stretchr/testify/assert"
)

func TestAugmentationGivesEveryFlipAndShiftBySeedEpochAndRow(t *testing.T) {
	shape := pixels.Shape{Height: 3, Width: 4, Channels: 2}
	original := make([]float32, shape.Len())
	for i := range original {
		original[i] = float32(i + 1)
	}
	want := map[string]bool{}
	for choice := range 18 {
		flip, down, right := choice/9 == 1, choice/3%3-1, choice%3-1
		moved := make([]float32, shape.Len())
		for i := range moved {
			if y, x := i/8-down, i/2%4-right; y >= 0 && y < 3 && x >= 0 && x < 4 {
				moved[i] = original[y*8+map[bool]int{false: x, true: 3 - x}[flip]*2+i%2]
			}
		}
		want[fmt.Sprint(moved)] = true
	}
	augment := func(a Augmenter, epoch int64, rows ...int32) []float32 {
		b := encode.Batch{Features: slices.Repeat(original, len(rows))}
		a.Apply(&b, epoch, rows)
		return b.Features
	}
	a, rows, got := Augmenter{shape: shape, flip: true, shift: 1}, InOrder(200), map[string]bool{}
	all := augment(a, 0, rows...)
	for one := range slices.Chunk(all, shape.Len()) {
		got[fmt.Sprint(one)] = true
	}
	assert.Equal(t, want, got)
	assert.Equal(t, all[150*shape.Len():], augment(a, 0, rows[150:]...), "the batch does not matter")
	assert.NotEqual(t, all, augment(a, 1, rows...))
	a.seed = 1
	assert.NotEqual(t, all, augment(a, 0, rows...))
	a.flip, a.shift = false, 0
	assert.Equal(t, original, augment(a, 0, 7))
}
