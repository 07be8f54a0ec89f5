package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/lockstep-examples/internal/exampletest"
	"github.com/lockstep/lockstep/serve"
)

func TestMain(m *testing.M) { exampletest.Main(m, main) }

func TestItTagsNewTickets(t *testing.T) {
	run := exampletest.Train(t)
	assert.Greater(t, exampletest.Eval(t, run, "../synthetic/tickets-test.csv")["f1"], 0.95)

	const ticket = "hello. the invoice is wrong. please hurry. thanks"
	assert.Equal(t, [][]string{{"billing", "delivery", "defect", "urgent"}, {"yes", "no", "no", "yes"}, {"no", "no", "no", "no"}},
		exampletest.Predict(t, run, "text\n"+ticket+"\ndear team. thank you\n"))

	exported := filepath.Join(t.TempDir(), "tags.safetensors")
	exampletest.Run(t, 0, "export", run, "-o", exported)
	served, err := serve.Load(exported, kind)
	require.NoError(t, err)
	predictions, _, err := served.Predict(map[string]string{"text": ticket})
	require.NoError(t, err)
	assert.Equal(t, []float64{1, 0, 0, 1}, predictions[0].Values)
}

func TestItLearnsWhereSomeTagsAreMissing(t *testing.T) {
	table, err := os.ReadFile("../synthetic/tickets.csv")
	require.NoError(t, err)
	lines := strings.Split(string(table), "\n")
	for i := 1; i < len(lines); i += 3 {
		lines[i] = lines[i][:strings.LastIndex(lines[i], ",")+1]
	}
	path := filepath.Join(t.TempDir(), "tickets.csv")
	require.NoError(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o666))
	assert.Greater(t, exampletest.Eval(t, exampletest.Train(t, "--set", "data.train="+path), path)["f1"], 0.95)
}

func TestItHasTheWholeCommandLine(t *testing.T) {
	whole := exampletest.Train(t, "--set", "epochs=3", "--workers", "2")
	resumed := exampletest.Train(t, "--set", "epochs=2")
	exampletest.Run(t, 0, "train", "--run", resumed, "--set", "epochs=3")
	compared, _ := exampletest.Run(t, 0, "compare", whole, resumed)
	assert.Contains(t, compared, "validation/f1")
	assert.Contains(t, compared, "are identical")
	verified, _ := exampletest.Run(t, 0, "verify", resumed, "--from-start")
	assert.Contains(t, verified, "Verified: steps 1 to 36")
}
