package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestGradientsMatchPyTorch(t *testing.T) {
	var want struct {
		Tokens, Next       []int32
		Loss               float64
		Weights, Gradients map[string][]float32
	}
	require.NoError(t, json.Unmarshal(must(os.ReadFile("testdata/pytorch.json")), &want))
	m := must(newModel(7, keys{Context: 5, Width: 8, Heads: 2}, 1))
	m.tokens.Weight.Sparse = false // as PyTorch's is
	weights := must(nn.Weights(m.layers))
	for name, w := range weights {
		copy(must(tensor.Data[float32](w)), want.Weights[name])
	}
	engine := must(tensor.NewEngine(1))
	defer engine.Close()
	tape, grads := nn.NewTape(engine), nn.Gradients{}
	loss := m.loss(tape, want.Tokens, want.Next, nil)
	require.NoError(t, tape.Backward(loss, grads))

	assert.InEpsilon(t, want.Loss, loss.Scalar(), 1e-6)
	require.Len(t, want.Gradients, len(weights))
	for name, gradient := range want.Gradients {
		assert.InDeltaSlice(t, gradient, must(tensor.Data[float32](grads[name])), 2e-5, name)
	}
}

// smallJob returns the keys for a text in which one byte alone says little about the next.
func smallJob(t *testing.T, sets ...string) []string {
	path := filepath.Join(t.TempDir(), "text.txt")
	require.NoError(t, os.WriteFile(path, []byte(strings.Repeat("aaababbb", 20)), 0o666))
	return append([]string{"attention.text=" + path, "attention.context=16", "attention.width=16", "attention.lr=0.01", "replicas=3"}, sets...)
}

func run(t *testing.T, config cluster.Config, sets ...string) cluster.Result {
	config.Job = must(program.ParseJob("", smallJob(t, sets...)))
	return must(cluster.Run(t.Context(), config, program.Factory()))
}

func TestItLearnsFromEarlierBytes(t *testing.T) {
	losses := run(t, cluster.Config{}, "steps=300").Scalars("loss")
	assert.Less(t, losses[len(losses)-1], 0.35, "without attention the loss would stay at log 2")
}

func TestFaultsChangeNoBit(t *testing.T) {
	alone := run(t, cluster.Config{}, "steps=12")
	faulty := run(t, cluster.Config{Workers: 3, Threads: 2, FetchInputs: true, Faults: []cluster.Fault{
		cluster.KillHost(0, 2), cluster.AddWorker(3), cluster.KillHostInApply(1, 5), cluster.KillAllWorkers(7), cluster.RestartCoordinator(9),
	}}, "steps=12")
	assert.Equal(t, alone.WeightsSHA256, faulty.WeightsSHA256)
	assert.Equal(t, alone.Scalars("loss"), faulty.Scalars("loss"))
}

func TestBadKeysAreNamed(t *testing.T) {
	for set, want := range map[string]string{
		"attention.heads=0":     "must be from 1 to 1024",
		"attention.heads=3":     "must divide the width of 16",
		"attention.dropout=1":   "attention.dropout must be",
		"attention.context=160": "text.txt has 160 bytes",
	} {
		_, err := program.ParseJob("", smallJob(t, set))
		assert.ErrorContains(t, err, want)
	}
}
