package nn_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

func TestEarlierValuesCanBeReadAfterAnError(t *testing.T) {
	tape := nn.NewTape(newEngine(t, 1))
	x := tape.Input(must(tensor.FromSlice([]float32{1, 2, 3, 4}, 2, 2)))
	transposed := tape.Transpose(tape.Scale(x, 2), 0, 1)
	tape.Reshape(x, 3)
	require.Error(t, tape.Err())
	assert.Equal(t, []float32{2, 6, 4, 8}, data(transposed.Tensor()))
}

func TestAShapeErrorNamesItsLayer(t *testing.T) {
	b := nn.NewBuilder(1)
	first, second, norm := b.Linear("encoder.0", 4, 6), b.Linear("decoder", 5, 2), b.LayerNorm("norm", 7)
	rms, positions := b.RMSNorm("rms", 7), b.Normal("positions", 1, 9)
	require.NoError(t, b.Err())
	tape := new(nn.Tape)
	for want, next := range map[string]func(h nn.Value){
		`^nn: Linear: input float32\[3 6\] and weight float32\[2 5\] .* \(in layer "decoder"\)$`: func(h nn.Value) { second.Forward(tape, h) },
		`^nn: LayerNorm: .* \(in layer "norm"\)$`:                                                func(h nn.Value) { norm.Forward(tape, h) },
		`^nn: RMSNorm: .* \(in layer "rms"\)$`:                                                   func(h nn.Value) { rms.Forward(tape, h) },
		`^nn: Add: .* \(in layer "positions"\)$`:                                                 func(h nn.Value) { tape.Add(h, positions.On(tape)) },
		`^nn: Reshape: .* \(after layer "encoder.0"\)$`:                                          func(h nn.Value) { tape.Reshape(h, 5) },
		`^nn: SquaredError: .* \(after layer "encoder.0"\)$`:                                     func(h nn.Value) { tape.SquaredError(h, nil) },
		`^nn: Slice: .*\[2\]$`:                                                                   func(nn.Value) { tape.Slice(tape.Input(random(1, 2)), 0, 0, 3) },
	} {
		tape.Reset(newEngine(t, 1))
		next(tape.Tanh(first.Forward(tape, tape.Input(random(1, 3, 4)))))
		assert.Regexp(t, want, tape.Err())
	}
}

func TestAnOpThatResetsItsTapeIsAnError(t *testing.T) {
	e := newEngine(t, 1)
	tape := nn.NewTape(e)
	y := tape.Apply(nn.Op{
		Forward: func(_ *tensor.Engine, in []tensor.Tensor) (tensor.Tensor, error) { return in[0], nil },
		Backward: func(_ *tensor.Engine, _ []tensor.Tensor, _, grad tensor.Tensor) ([]tensor.Tensor, error) {
			tape.Reset(e)
			return []tensor.Tensor{grad}, nil
		},
	}, tape.Param("w", random(1, 2)))
	assert.ErrorContains(t, tape.Backward(tape.Sum(y), nn.Gradients{}), "has reset the tape")
}
