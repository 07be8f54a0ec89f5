package train

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
)

// normed is on the first release's interface, and has its Buffers from the Builder. Its statistics are those of the features plus 3.
type normed struct {
	*nn.Builder
	norm *nn.BatchNorm
	out  *nn.Linear
}

func newNormed(features, outputs int, seed uint64) normed {
	layers := nn.NewBuilder(seed)
	return normed{layers, layers.BatchNorm("norm", features), layers.Linear("out", features, outputs)}
}

func (n normed) Forward(p Pass) nn.Value {
	return n.out.Forward(p.Tape, n.norm.Forward(p.Tape, p.Tape.Add(p.Features, p.Tape.Constant(3)), p.Training))
}

var normedKind = NewKind("normed", struct{}{}, func(b Blueprint, _ struct{}) (Network, error) {
	n := newNormed(b.Features, b.Outputs, b.Seed)
	return n, n.Err()
})

func trainNormed(t *testing.T, path, sets string) replica.Outcome {
	t.Helper()
	job, _, err := ReadJob(path, strings.Fields("model.kind=normed "+sets), normedKind)
	require.NoError(t, err)
	outcome, err := replica.Simulate(t.Context(), replica.Simulation{Job: job}, Factory(normedKind))
	require.NoError(t, err)
	return outcome
}

func entriesOf(t *testing.T, x tensor.Tensor) []float32 {
	t.Helper()
	values, err := tensor.ToSlice[float32](x)
	require.NoError(t, err)
	return values
}

// The features are standardised, so the mean of a whole batch is 3 only if each replica counts by its rows.
func TestBuffersFollowTheRowsWhateverTheOptimiserDoes(t *testing.T) {
	const steps = 4
	path, mean := smallJob(t, 11), 3*(1-math.Pow(0.9, steps))
	for _, replicas := range []int{1, 3, 8, 16} { // with 8 some have one row, and with 16 some have none
		state := trainNormed(t, path, fmt.Sprint("data.validation_fraction=0 steps=", steps, " replicas=", replicas,
			" optimizer={lr=0.1,weight_decay=0.5,clip_norm=0.01,groups=[{params=['norm.*'],lr=0.2}]}")).State
		assert.InDeltaSlice(t, []float64{mean, mean}, entriesOf(t, state["norm.running_mean"]), 1e-5, replicas)
		for name := range state {
			assert.NotRegexp(t, "optimizer/.*running", name)
		}
		if variance := map[int]float64{1: 1 + 0.1*(1-math.Pow(0.9, steps)), 16: 1}[replicas]; variance > 0 {
			assert.InDeltaSlice(t, []float64{variance, variance}, entriesOf(t, state["norm.running_var"]), 1e-5, replicas)
		}
	}
}

func TestFrozenBuffersStay(t *testing.T) {
	path := smallJob(t, 40)
	state := trainNormed(t, path, "steps=3 patience=2 model.freeze=['*.running_*']").State
	assert.Equal(t, []float32{0, 0}, entriesOf(t, state["norm.running_mean"]))
	assert.Equal(t, []float32{1, 1}, entriesOf(t, state["norm.running_var"]))
	assert.NotEqual(t, []float32{1, 1}, entriesOf(t, state["norm.weight"]))

	state = trainNormed(t, path, "steps=3 model.freeze=['norm.weight','norm.bias']").State
	assert.NotEqual(t, []float32{0, 0}, entriesOf(t, state["norm.running_mean"]))

	_, _, err := ReadJob(path, []string{"model.kind=normed", "optimizer.groups=[{params=['*.running_mean'],lr=1}]"}, normedKind)
	assert.ErrorContains(t, err, "matches no weight; the weights are norm.bias, norm.weight, out.bias, out.weight")
}

func TestEarlyStoppingKeepsTheBuffersOfTheBestEpoch(t *testing.T) {
	const sets = "batch=50 replicas=2 optimizer.lr=0.3 "
	path := noisyJob(t, "y")
	stopped := trainNormed(t, path, sets+"epochs=200 patience=2")
	_, losses := series(stopped, "validation/loss")
	bestEpoch := 1 + slices.Index(losses, slices.Min(losses))
	require.Len(t, losses, bestEpoch+2)
	best := trainNormed(t, path, sets+fmt.Sprint("epochs=", bestEpoch))
	for _, name := range []string{"norm.running_mean", "norm.running_var", "out.weight"} {
		assert.Equal(t, entriesOf(t, best.State[name]), entriesOf(t, stopped.State[name]), name)
		assert.NotEqual(t, entriesOf(t, best.State[name]), entriesOf(t, stopped.State["latest/"+name]), name)
	}
}

func changedNormedKind(change func(*model.Network)) Kind {
	return KindOf(model.NewKind("normed", struct{}{}, func(b model.Blueprint, _ struct{}) (model.Network, error) {
		network := adaptNetwork(newNormed(b.Features, b.Outputs, b.Seed))
		change(&network)
		return network, nil
	}))
}

func TestFaultyBuffersAreRefusedBeforeAnyWorkerStarts(t *testing.T) {
	type network = model.Network
	path := smallJob(t, 40)
	for want, change := range map[string]func(*network){
		"neither updated nor saved: norm.running_mean, norm.running_var.": func(n *network) { n.Buffers = nil },
		"neither updated nor saved: norm.running_var.":                    func(n *network) { n.Buffers[1].Tensor = n.Buffers[1].Tensor.Clone() },
		`buffer "norm.running_mean" has the Momentum 2`:                   func(n *network) { n.Buffers[0].Momentum = 2 },
		`"norm.running_mean" names two different tensors`:                 func(n *network) { n.Buffers[1].Name = n.Buffers[0].Name },
		`"norm.running_var" is none`:                                      func(n *network) { n.Buffers[1].Tensor = tensor.Tensor{} },
		"both the network's Params and its Buffers": func(n *network) {
			n.Params = append(n.Params, nn.Param{Name: n.Buffers[0].Name, Tensor: n.Buffers[0].Tensor})
		},
	} {
		_, _, err := ReadJob(path, []string{"model.kind=normed"}, changedNormedKind(change))
		assert.ErrorContains(t, err, want)
	}
}

func TestABufferThatIsListedTwiceMovesOnce(t *testing.T) {
	path, kind := smallJob(t, 40), changedNormedKind(func(n *model.Network) { n.Buffers = slices.Repeat(n.Buffers, 2) })
	job, _, err := ReadJob(path, []string{"model.kind=normed", "steps=2"}, kind)
	require.NoError(t, err)
	twice, err := replica.Simulate(t.Context(), replica.Simulation{Job: job}, Factory(kind))
	require.NoError(t, err)
	assert.True(t, maps.EqualFunc(trainNormed(t, path, "steps=2").State, twice.State, func(a, b tensor.Tensor) bool { return slices.Equal(a.Bytes(), b.Bytes()) }))
}
