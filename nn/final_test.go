package nn_test

import (
	"testing"

	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// recordingSink lists the calls that it gets.
type recordingSink struct {
	gradients nn.Gradients
	calls     []string
}

func (s *recordingSink) Accumulator(name string, dtype tensor.DType, dims ...int) (tensor.Tensor, bool, error) {
	s.calls = append(s.calls, name)
	return s.gradients.Accumulator(name, dtype, dims...)
}

func (s *recordingSink) Concat(name string, _ tensor.Tensor) { s.calls = append(s.calls, name) }
func (s *recordingSink) MarkFinal(name string)               { s.calls = append(s.calls, "final "+name) }

// embeddingSink could go on using the accumulators of the sink in it, and has MarkFinal without having asked for it.
type embeddingSink struct{ *recordingSink }

func TestATapeMarksEachGradientFinalAsItLeavesTheLayer(t *testing.T) {
	backward := func(sink nn.Sink) {
		engine, err := tensor.NewEngine(1)
		require.NoError(t, err)
		defer engine.Close()
		square, err := tensor.Zeros(tensor.Float32, 2, 2)
		require.NoError(t, err)
		tape := nn.NewTape(engine)
		x := tape.Embedding(tape.SparseParam("table", square.Clone()), []int32{0, 1})
		twice := tape.Param("twice", square.Clone())
		x = tape.Linear(tape.Linear(x, twice, nn.Value{}), twice, nn.Value{})
		require.NoError(t, tape.Backward(tape.Sum(tape.Linear(x, tape.Param("top", square), nn.Value{})), sink))
	}
	sink := &recordingSink{gradients: nn.Gradients{}}
	backward(sink)
	assert.Equal(t, []string{"top", "final top", "twice", "final twice", "table/ids", "table/rows", "final table/ids", "final table/rows"}, sink.calls)

	sink = &recordingSink{gradients: nn.Gradients{}}
	backward(embeddingSink{sink})
	assert.Equal(t, []string{"top", "twice", "table/ids", "table/rows"}, sink.calls)
}
