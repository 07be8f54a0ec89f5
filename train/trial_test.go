package train

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
)

func TestAFaultyTaskIsRefusedBeforeAnyWorkerStarts(t *testing.T) {
	type network = model.Network
	loss := func(f func(p model.Pass, outputs nn.Value) (nn.Value, float64)) func(*network) {
		return func(n *network) { n.Task.Loss = f }
	}
	metrics := func(list ...model.Metric) func(*network) { return func(n *network) { n.Task.Metrics = list } }
	predict := func(f func(p model.Pass, outputs nn.Value) nn.Value) func(*network) {
		return func(n *network) { n.Task.Predict = f }
	}
	measure, path := shopMetrics[0].Measure, shopJob(t)
	for want, change := range map[string]func(*network){
		"has no weights":                 func(n *network) { n.Params = nil },
		"has no Forward":                 func(n *network) { n.Forward = nil },
		"Forward returned no value":      func(n *network) { n.Forward = func(model.Pass) nn.Value { return nn.Value{} } },
		"panic at trial_test.go":         func(*network) { panic("in build") },
		"give the network's Task a Loss": loss(nil),
		"must return one number":         loss(func(_ model.Pass, x nn.Value) (nn.Value, float64) { return x, 1 }),
		"the count -1":                   loss(func(p model.Pass, x nn.Value) (nn.Value, float64) { return p.Tape.Sum(x), -1 }),
		"the task's Loss: nn: ":          loss(func(p model.Pass, x nn.Value) (nn.Value, float64) { return p.Tape.SquaredError(x, nil), 1 }),
		"depends on no parameter":        loss(func(p model.Pass, _ nn.Value) (nn.Value, float64) { return p.Tape.Constant(1), 1 }),
		"index out of range":             loss(func(p model.Pass, x nn.Value) (nn.Value, float64) { return x, float64(p.Labels[0]) }),
		"the loss is NaN": loss(func(p model.Pass, x nn.Value) (nn.Value, float64) {
			return p.Tape.SquaredError(x, slices.Repeat([]float32{float32(math.NaN())}, 2*p.Rows)), 1
		}),
		`metric "a b" needs a short name`: metrics(model.Metric{Name: "a b", Measure: measure}),
		"a figure that Lockstep reports":  metrics(model.Metric{Name: "Loss", Measure: measure}),
		`two metrics are called "A"`:      metrics(model.Metric{Name: "a", Measure: measure}, model.Metric{Name: "A", Measure: measure}),
		"has no Measure":                  metrics(model.Metric{Name: "a"}),
		"Measure returned a number that is not finite": metrics(model.Metric{Name: "a", Measure: func(model.Pass, nn.Value) model.Tally {
			return model.Tally{Sum: math.Inf(1)}
		}}),
		"with length 0":                       metrics(model.Metric{Name: "a", Measure: measure, Finish: shopMetrics[1].Finish}),
		"its Columns need [5 1]":              func(n *network) { n.Task.Columns = n.Task.Columns[:1] },
		"two of the task's Columns":           func(n *network) { n.Task.Columns = []model.Column{{Name: "a"}, {Name: "a"}} },
		"need numbers for each of 5 rows":     predict(func(p model.Pass, x nn.Value) nn.Value { return p.Tape.Sum(x) }),
		"in prediction, which has no targets": predict(func(p model.Pass, x nn.Value) nn.Value { return p.Tape.SquaredError(x, p.Targets) }),
	} {
		_, _, err := ReadJob(path, nil, shopKind(change))
		if assert.ErrorContains(t, err, want) {
			assert.Contains(t, err.Error(), `model "shop"`)
			assert.NotContains(t, err.Error(), "\n")
		}
	}
}

// forgetful leaves its first layer out of Params.
type forgetful struct{ narrow }

func (f forgetful) Params() []nn.Param { return f.out.Params() }

// twoLayers returns a kind on the first release's interface, whose second layer takes that many inputs.
func twoLayers(inputs int, wrap func(narrow) Network) Kind {
	return NewKind("two", struct{}{}, func(b Blueprint, _ struct{}) (Network, error) {
		layers := nn.NewBuilder(b.Seed)
		return wrap(narrow{layers.Linear("first", b.Features, 3), layers.Linear("second", inputs, b.Outputs)}), layers.Err()
	})
}

func TestAShapeErrorShowsInTheTrialPass(t *testing.T) {
	_, _, err := ReadJob(noisyJob(t, "y"), []string{"model.kind=two"}, twoLayers(4, func(n narrow) Network { return n }))
	require.ErrorContains(t, err, `model "two", in a trial pass: nn: `)
	assert.Regexp(t, `input float32\[\d+ 3\] and weight float32\[2 4\] .*\(in layer "second"\)`, err.Error())
}

func TestAWeightThatParamsLeavesOutGetsAWarning(t *testing.T) {
	warnings := func(path string, kind Kind) []string {
		_, notes, err := ReadJob(path, []string{"model.kind=" + kind.Name()}, kind)
		require.NoError(t, err)
		return slices.DeleteFunc(notes, func(note string) bool { return !strings.HasPrefix(note, "warning") })
	}
	const advice = ". Add them to Params, and name in model.freeze those that must stay as they are"
	const warning = "warning: Forward uses weights that Params leaves out, so they are neither trained nor saved: "
	assert.Empty(t, warnings(noisyJob(t, "y"), narrowKind))
	assert.Equal(t, []string{warning + "first.weight, first.bias" + advice},
		warnings(noisyJob(t, "y"), twoLayers(3, func(n narrow) Network { return forgetful{n} })))
	assert.Equal(t, []string{warning + "shops.weight" + advice},
		warnings(shopJob(t), shopKind(func(n *model.Network) { n.Params = n.Params[1:] })))
	assert.Equal(t, []string{warning + "shops.weight" + advice},
		warnings(shopJob(t), shopKind(func(n *model.Network) { n.Params[0].Tensor = n.Params[0].Tensor.Clone() })))
}

func TestALossThatCountsNothingGetsAWarning(t *testing.T) {
	_, notes, err := ReadJob(shopJob(t), nil, shopKind(func(n *model.Network) {
		n.Task.Loss = func(p model.Pass, x nn.Value) (nn.Value, float64) { return p.Tape.SquaredError(x, p.Targets), 0 }
	}))
	require.NoError(t, err)
	assert.Contains(t, strings.Join(notes, "\n"), "with the count 0")
}

func TestATableThatIsOneRowShortShowsInTheTrialPass(t *testing.T) {
	short := model.NewKind("shop", struct{}{}, func(b model.Blueprint, _ struct{}) (model.Network, error) {
		layers := nn.NewBuilder(b.Seed)
		shops := layers.Embedding("shops", b.IDCount("shop")-1, len(b.Targets))
		forward := func(p model.Pass) nn.Value { return shops.Forward(p.Tape, p.IDs["shop"]) }
		return model.Network{Params: layers.Params(), Forward: forward, Task: model.Task{Loss: squaredTargets}}, layers.Err()
	})
	table := write(t, t.TempDir(), "rows.csv", shopTable(2000)+"zoo,1,100,no\n")
	_, _, err := ReadJob(shopJob(t), []string{"data.train=" + table}, KindOf(short))
	assert.ErrorContains(t, err, `is 6, but the table has rows 0 to 5 (in layer "shops")`)
}
