package vector

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFloat32ActivationsAreAccurate(t *testing.T) {
	sigmoid := func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
	softplus := func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }
	var x, ones []float32
	for v := float32(1e-6); v < 80; v *= 1.003 {
		x, ones = append(x, v, -v), append(ones, 1, 1)
	}
	for name, c := range map[string]struct {
		forward   func(y, x []float32)
		backward  func(dst, grad, x []float32)
		exact     func(x float64) float64
		tolerance float64 // relative
	}{
		"SiLU":       {SiLU, SiLUGrad, func(x float64) float64 { return x * sigmoid(x) }, 3e-7},
		"Softplus":   {Softplus, SoftplusGrad, softplus, 3e-7},
		"LogSigmoid": {LogSigmoid, LogSigmoidGrad, func(x float64) float64 { return -softplus(-x) }, 3e-7},
		// In its far tail the exponential magnifies the rounding of the cubic.
		"GELUTanh": {GELUTanh, GELUTanhGrad, func(x float64) float64 { return x * sigmoid(math.Sqrt(8/math.Pi)*(x+0.044715*x*x*x)) }, 2e-5},
	} {
		y, slopes := make([]float32, len(x)), make([]float32, len(x))
		c.forward(y, x)
		c.backward(slopes, ones, x)
		for i, v := range x {
			const step = 1e-5
			want := c.exact(float64(v))
			require.InDelta(t, want, y[i], c.tolerance*math.Abs(want)+1e-36, "%s(%v)", name, v)
			require.InDelta(t, (c.exact(float64(v)+step)-c.exact(float64(v)-step))/(2*step), slopes[i], 3e-6, "the slope of %s at %v", name, v)
		}

		far := []float32{-math.MaxFloat32, -1e4, 1e4, math.MaxFloat32}
		c.forward(y[:len(far)], far)
		c.backward(slopes[:len(far)], ones, far)
		for i, v := range far {
			assert.InDelta(t, c.exact(float64(v)), y[i], 0, "%s(%v)", name, v)
			assert.InDelta(t, c.exact(float64(v))/float64(v), slopes[i], 0, "the slope of %s at %v", name, v)
		}
	}
}

func TestAreProbabilities(t *testing.T) {
	eachPath(t, func(t *testing.T) {
		assert.True(t, AreProbabilities(nil))
		assert.True(t, AreProbabilities([]float32{0, 1, notANumber, 0.5}))
		for _, outside := range []float32{-1e-45, 1.0000001, infinity} {
			assert.False(t, AreProbabilities([]float32{0, notANumber, outside, notANumber}), outside)
		}
	})
}
