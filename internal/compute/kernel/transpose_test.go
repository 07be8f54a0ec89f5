package kernel

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTransposeMovesEveryEntryAndTouchesNoGap(t *testing.T) {
	sizes := []int{0, 1, 7, 8, 9, 16, 29}
	for _, rows := range sizes {
		for _, cols := range sizes {
			dstStride, srcStride := rows+3, cols+1
			src, want := make([]float32, rows*srcStride), slices.Repeat([]float32{-1}, cols*dstStride)
			got := slices.Clone(want)
			for i := range rows * cols {
				src[i/cols*srcStride+i%cols], want[i%cols*dstStride+i/cols] = float32(i), float32(i)
			}
			Transpose(got, src, rows, cols, dstStride, srcStride)
			require.Equal(t, want, got, "%d by %d", rows, cols)
		}
	}
}
