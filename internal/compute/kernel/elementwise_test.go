package kernel

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAllFiniteSeesEveryPosition(t *testing.T) {
	eachPath(t, func(t *testing.T, _ *Path) {
		for i := range 27 {
			for _, special := range specials {
				x := make([]float32, 27)
				x[i] = special
				require.Equal(t, math.Abs(float64(special)) <= math.MaxFloat32, AllFinite(x))
			}
		}
	})
}

func TestEveryByteIsScaledExactly(t *testing.T) {
	eachPath(t, func(t *testing.T, _ *Path) {
		src, dst := make([]byte, 259), make([]float32, 260)
		for i := range src {
			src[i] = byte(i)
		}
		ScaleBytes(dst[:len(src)], src)
		for i, b := range src {
			require.Equal(t, float32(float64(b)/255), dst[i])
		}
		require.Zero(t, dst[len(src)])
	})
}
