package portable_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep/lockstep/tensor/portable"
)

func Example() {
	entropy := 0.0
	for _, p := range []float64{0.5, 0.25, 0.25} {
		entropy -= float64(p * portable.Log(p)) // the conversion forbids fusing
	}
	fmt.Printf("%.4f\n", entropy)
	// Output: 1.0397
}

func ExampleNewSource() {
	const seed, step = 7, 100
	first := portable.Normal(portable.NewSource(seed, step))
	again := portable.Normal(portable.NewSource(seed, step))
	fmt.Println(first == again)
	// Output: true
}

func TestFunctionsAgreeWithPackageMath(t *testing.T) {
	source := portable.NewSource(1)
	for range 1000 {
		x := 40 * (portable.Uniform(source) - 0.5)
		assert.InDelta(t, math.Sin(x), portable.Sin(x), 1e-15)
		assert.InDelta(t, math.Cos(x), portable.Cos(x), 1e-15)
		assert.InDelta(t, math.Tanh(x), portable.Tanh(x), 1e-15)
		assert.InEpsilon(t, math.Exp(x), portable.Exp(x), 1e-15)
		assert.InEpsilon(t, math.Pow(3, x), portable.Pow(3, x), 1e-14)
	}
	assert.True(t, math.Signbit(portable.Sin(math.Copysign(0, -1))))
	assert.Equal(t, 1.2246467991473532e-16, portable.Sin(math.Pi))
	assert.Equal(t, portable.Exp(-720), portable.Sigmoid(-720))
}
