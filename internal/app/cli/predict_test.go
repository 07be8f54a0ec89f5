package cli_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/programs/weights"
	"github.com/lockstep/lockstep/internal/testing/testbed"
)

// trainedOnSigns has a run in "run" that tells the sign of x, and the table's "twice" is 1000 + 2x.
func trainedOnSigns(t *testing.T, target string) (folder, testbed.Event) {
	f, table := newFolder(t), "x,kind,"+target+"\n"
	for i := range 200 {
		x := float64(i*37%200-100) + 0.5
		answer := map[bool]string{true: "-1", false: "=plus"}[x < 0]
		if target == "twice" {
			answer = fmt.Sprint(1000 + 2*x)
		}
		table += fmt.Sprintf("%v,%s,%s\n", x, []string{"a", "b"}[i/3%2], answer)
	}
	f.Write("table.csv", table)
	trained := f.run("train", "--data", "table.csv", "--target", target, "--run", "run", "--json",
		"--set", "steps=100", "--set", "optimizer.lr=0.01", "--set", "data.validation=table.csv")
	assert.Contains(t, trained.Stderr, "kind", "what was decided for each column")
	return f, testbed.ParseEvent(t, trained.Lines[len(trained.Lines)-1])
}

func TestUsingAClassifier(t *testing.T) {
	t.Parallel()
	f, done := trainedOnSigns(t, "sign")
	var figures map[string]float64
	require.NoError(t, json.Unmarshal([]byte(f.run("eval", "run", "table.csv", "--json").Lines[0]), &figures))
	assert.Equal(t, 200.0, figures["rows"])
	assert.Equal(t, done.Metrics["validation/accuracy"], figures["accuracy"])
	assert.InDelta(t, done.Metrics["validation/loss"], figures["loss"], 1e-6)
	require.NoError(t, os.Remove(filepath.Join(f.Path, "table.csv")))

	f.Write("new.csv", "Kind,other,X\n"+strings.Repeat("a,1,-80\nnew,2,70\nnewer,3,\n", 200))
	predicted := f.run("predict", "run", "new.csv")
	require.Len(t, predicted.Lines, 601)
	assert.Equal(t, "prediction,probability_-1,probability_=plus", predicted.Lines[0])
	assert.Regexp(t, `^-1,`, predicted.Lines[1])
	assert.Regexp(t, `^'=plus,`, predicted.Lines[2])
	assert.Equal(t, predicted.Lines[1:4], predicted.Lines[598:])
	assert.Equal(t, 2, strings.Count(predicted.Stderr, "Warning"), "one for each column: %s", predicted.Stderr)

	for _, file := range []string{"model.safetensors", "model.npz"} {
		f.run("export", "run", "-o", file)
		exported, err := weights.Read(filepath.Join(f.Path, file))
		require.NoError(t, err)
		assert.Equal(t, done.Hash, exported.SHA256())
		assert.Equal(t, predicted.Lines, f.run("predict", file, "new.csv").Lines)
	}

	f.Write("short.csv", "kind\na\n")
	f.Write("word.csv", "kind,x\na,lots\n")
	for command, cause := range map[string]string{
		"predict run short.csv":                 `"x"`,
		"predict run word.csv":                  "lots",
		"predict run absent.csv":                "absent.csv",
		"predict new.csv run":                   "neither a run",
		"predict rum new.csv":                   "did you mean",
		"eval run new.csv":                      "sign",
		"export run -o model.bin":               "--format",
		"export run -o run/run.db --format npz": "the run's own",
		"export run -o absent/model.npz":        "absent/model.npz",
	} {
		refused := f.start(strings.Fields(command)...).Wait()
		assert.Equal(t, 2, refused.Status, command)
		assert.Contains(t, refused.Stderr, cause, command)
		assert.Empty(t, refused.Lines, command)
	}

	if runtime.GOOS != "windows" {
		binary, err := os.Executable()
		require.NoError(t, err)
		endless := f.Start("sh", "-c", `(echo x,kind; yes -- -80,a) 2>/dev/null | "$0" predict run - | head -2`, binary).Wait()
		assert.Equal(t, predicted.Lines[:2], endless.Lines)
		assert.Empty(t, endless.Stderr)
	}
}

func TestARegressionPredictsInTheTargetsUnits(t *testing.T) {
	t.Parallel()
	f, done := trainedOnSigns(t, "twice")
	predicted, squares := f.run("predict", "run", "table.csv").Lines, 0.0
	require.Equal(t, "prediction", predicted[0])
	for i, line := range predicted[1:] {
		value, err := strconv.ParseFloat(line, 64)
		require.NoError(t, err)
		squares += math.Pow(value-float64(801+2*(i*37%200)), 2)
	}
	var figures map[string]float64
	require.NoError(t, json.Unmarshal([]byte(f.run("eval", "run", "table.csv", "--json").Lines[0]), &figures))
	assert.Less(t, figures["rmse"], 10.0)
	assert.InDelta(t, math.Sqrt(squares/200), figures["rmse"], 1e-3)
	assert.InDelta(t, done.Metrics["validation/rmse"], figures["rmse"], 1e-3)
}
