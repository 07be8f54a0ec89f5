// Package exampletest lets an example's test run the example as a command.
package exampletest

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// asCommand makes the test binary act as the example.
const asCommand = "EXAMPLE_TEST_AS_COMMAND"

// Main is the TestMain of an example.
func Main(m *testing.M, main func()) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	m.Run()
}

// Run runs the example, which must exit with the status.
func Run(t *testing.T, status int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	process := exec.CommandContext(t.Context(), os.Args[0], args...)
	process.Env, process.Stdout, process.Stderr = append(os.Environ(), asCommand+"=1"), &out, &errs
	_ = process.Run() // The status tells.
	require.Equal(t, status, process.ProcessState.ExitCode(), errs.String())
	return out.String(), errs.String()
}

// Train trains the example's job.toml, and returns the run's folder.
func Train(t *testing.T, args ...string) string {
	t.Helper()
	run := filepath.Join(t.TempDir(), "run")
	Run(t, 0, append([]string{"train", "job.toml", "--run", run}, args...)...)
	return run
}

// Eval returns the figures of a model on a file.
func Eval(t *testing.T, run, file string) (figures map[string]float64) {
	t.Helper()
	out, _ := Run(t, 0, "eval", run, file, "--json")
	require.NoError(t, json.Unmarshal([]byte(out), &figures))
	return figures
}

// Predict returns the rows of a model's predictions for a table, the header first.
func Predict(t *testing.T, run, table string) [][]string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "new.csv")
	require.NoError(t, os.WriteFile(file, []byte(table), 0o666))
	out, _ := Run(t, 0, "predict", run, file)
	rows, err := csv.NewReader(strings.NewReader(out)).ReadAll()
	require.NoError(t, err)
	return rows
}
