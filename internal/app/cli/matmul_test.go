package cli_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

func npyText(t *testing.T, array tensor.Tensor) string {
	var file bytes.Buffer
	require.NoError(t, tensorio.WriteNPY(&file, array))
	return file.String()
}

// writeArray writes an NPY file of floats that do not add up exactly.
func (f folder) writeArray(name string, dims ...int) tensor.Tensor {
	array, err := tensor.Zeros(tensor.Float32, dims...)
	require.NoError(f.T, err)
	values, err := tensor.Data[float32](array)
	require.NoError(f.T, err)
	for i := range values {
		values[i] = float32(i%101-50) / 7
	}
	f.Write(name, npyText(f.T, array))
	return array
}

func (f folder) contents(name string) string {
	data, err := os.ReadFile(filepath.Join(f.Path, name))
	require.NoError(f.T, err)
	return string(data)
}

// newMatmulFolder returns a folder with a.npy and b.npy, in which temporary folders show too, and the file of a·bᵀ.
func newMatmulFolder(t *testing.T) (f folder, want string) {
	f = newFolder(t)
	product, err := tensor.MatMul(f.writeArray("a.npy", 5, 1, 4, 300), f.writeArray("b.npy", 3, 6, 300), tensor.TransposeB)
	require.NoError(t, err)
	return f.with("TMPDIR=" + f.Path), npyText(t, product)
}

func TestMatmulWritesTheProductAndLeavesNothingElse(t *testing.T) {
	t.Parallel()
	f, want := newMatmulFolder(t)
	for _, workers := range []string{"1", "3"} {
		f.Write("c.npy", "an older file")
		o := f.run("matmul", "a.npy", "b.npy", "-o", "c.npy", "--transpose-b", "--workers", workers)
		assert.Contains(t, o.Stdout(), "c.npy: float32[5 3 4 6]")
		assert.Equal(t, want, f.contents("c.npy"))
		assert.Equal(t, []string{".", "a.npy", "b.npy", "c.npy"}, f.files())
	}
}

func TestAFinishedMatmulRunStartsAgainAndKeepsItsSummariesOnce(t *testing.T) {
	t.Parallel()
	f, want := newMatmulFolder(t)
	p := f.start("matmul", "a.npy", "b.npy", "-o", "c.npy", "--adjoint-b", "--run", "kept", "--json")
	p.Next("done")
	assert.Equal(t, want, f.contents("c.npy"), "the file is there by the time of the event")
	assert.Contains(t, p.Succeed().Done().Metrics, "matmul/max_abs")
	summaries := f.promisedSummaries("kept")
	assert.Contains(t, strings.Join(summaries, "\n"), "matmul/mean,1,")

	require.NoError(t, os.Remove(filepath.Join(f.Path, "c.npy")))
	f.run("train", "--run", "kept", "--workers", "2")
	assert.Equal(t, want, f.contents("c.npy"))
	assert.Equal(t, summaries, f.promisedSummaries("kept"))
}

const matmulJob = "[matmul]\na = '../a.npy'\nb = '../b.npy'\noutput = 'c.npy'\ntranspose_b = true\n"

func TestAMatmulJobFileRunsOnWorkersStartedByHand(t *testing.T) {
	t.Parallel()
	f, want := newMatmulFolder(t)
	f.Write("jobs/job.toml", matmulJob)
	coordinator := f.start("coordinator", "jobs/job.toml", "--run", "run", "--json")
	f.run("worker", "--join", coordinator.Next("listening").Address)
	coordinator.Succeed()
	assert.Equal(t, want, f.contents("jobs/c.npy"))
}

func TestBadMatmulInputExitsWith2AndChangesNothing(t *testing.T) {
	t.Parallel()
	f, _ := newMatmulFolder(t)
	f = f.with(leaveTrace + "=1")
	f.Write("c.npy", "an older file")
	f.Write("cut.npy", f.contents("a.npy")[:200])
	f.Write("jobs/typo.toml", matmulJob+"reduse = 'sum'")
	before := f.files()
	const good = "matmul a.npy b.npy --transpose-b "
	for args, names := range map[string]string{
		"matmul a.npy -o c.npy":                "usage",
		"matmul a.npy absent.npy -o c.npy":     "absent.npy",
		"matmul jobs b.npy -o c.npy":           "jobs is not a regular file",
		"matmul cut.npy b.npy -o c.npy":        "cut.npy: npy: float32 of shape [5 1 4 300] needs",
		"matmul a.npy b.npy -o c.npy --run r":  "a.npy (float32[5 1 4 300]) by b.npy (float32[3 6 300])",
		good + "--json":                        "-o C.npy",
		good + "-o ./b.npy":                    "it is the input b.npy",
		good + "-o jobs":                       "cannot write jobs",
		good + "-o absent/":                    "cannot write absent/",
		good + "-o absent/c.npy --run r":       "c.npy",
		good + "-o r --run r":                  "--run",
		good + "-o c.npy --run jobs":           "jobs",
		good + "-o c.npy --reduce max":         "--reduce",
		good + "-o c.npy --adjoint-b":          "--transpose-b",
		good + "-o c.npy --replicas 0":         "--replicas",
		"coordinator jobs/typo.toml --run new": "did you mean matmul.reduce?",
	} {
		o := f.start(strings.Fields(args)...).Wait()
		assert.Equal(t, 2, o.Status, args)
		assert.Regexp(t, `^lockstep: [^\n]+\n$`, o.Stderr, args)
		assert.Contains(t, o.Stderr, names, args)
		require.Equal(t, before, f.files(), args)
	}
	assert.Equal(t, "an older file", f.contents("c.npy"))
}
