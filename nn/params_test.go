package nn_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/nn"
)

func TestAFrozenWeightGetsNoGradientAndChangesNoOther(t *testing.T) {
	table, first, second := must(nn.NewEmbedding("table", 5, 3, 1)), must(nn.NewLinear("first", 3, 4, 1)), must(nn.NewLinear("second", 4, 2, 1))
	engine := newEngine(t, 1)
	tape := nn.NewTape(engine)
	gradients := func(frozen ...string) nn.Gradients {
		tape.Reset(engine)
		tape.Freeze(frozen...)
		grads := nn.Gradients{}
		require.NoError(t, tape.Backward(tape.Sum(second.Forward(tape, first.Forward(tape, table.Forward(tape, []int32{4, 1})))), grads))
		return grads
	}
	some := gradients("table.weight", "second.weight")
	assert.Equal(t, append(table.Params(), append(first.Params(), second.Params()...)...), tape.Params())

	all := gradients()
	require.Len(t, all, 6, "Reset thaws")
	for _, name := range []string{"table.weight/ids", "table.weight/rows", "second.weight"} {
		delete(all, name)
	}
	assert.Equal(t, all, some)
}

func TestFreezeComesBeforeTheWeight(t *testing.T) {
	tape := nn.NewTape(newEngine(t, 1))
	tape.Param("w", random(1, 2))
	tape.Freeze("w")
	assert.ErrorContains(t, tape.Err(), `Freeze: "w" is on the tape already`)
}

func TestCheckGradientsLeavesFrozenWeightsOut(t *testing.T) {
	w, b := random(1, 3), random(2, 3)
	assert.NoError(t, nn.CheckGradients(func(t *nn.Tape) nn.Value {
		t.Freeze("b")
		return t.Sum(t.Multiply(t.Param("w", w), t.Param("b", b)))
	}))
}
