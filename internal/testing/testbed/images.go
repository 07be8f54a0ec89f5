package testbed

import (
	"math/rand/v2"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

// WriteStripes makes arrays of noisy images, and returns the pixels. images.npy has them as bytes, classes.npy says whether
// an image has no stripes, level ones or upright ones, and shades.npy has a number that follows the brightness.
func (f Folder) WriteStripes(rows, height, width, channels int) []uint8 {
	f.T.Helper()
	source := rand.NewPCG(1, 2) // Recorded bits depend on these images.
	below64 := func() int { return int(source.Uint64() % 64) }
	pixels, classes, shades := make([]uint8, 0, rows*height*width*channels), make([]int32, rows), make([]float32, rows)
	for row := range rows {
		shade := below64()
		classes[row], shades[row] = int32(row%3), float32(shade)+0.5
		for i := range height * width * channels {
			stripe := [3]int{0, i / channels / width % 2, i / channels % width % 2}[classes[row]]
			pixels = append(pixels, uint8(shade+below64()+128*stripe))
		}
	}
	writeNPY(f, "images.npy", pixels, rows, height, width, channels)
	writeNPY(f, "classes.npy", classes, rows)
	writeNPY(f, "shades.npy", shades, rows)
	return pixels
}

func writeNPY[T tensor.Element](f Folder, name string, values []T, dims ...int) {
	array, err := tensor.FromSlice(values, dims...)
	require.NoError(f.T, err)
	var file strings.Builder
	require.NoError(f.T, tensorio.WriteNPY(&file, array))
	f.Write(name, file.String())
}
