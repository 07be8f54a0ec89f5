package compat_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/compat"
	"github.com/lockstep/lockstep/internal/testing/testbed"
	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
)

const breaksUsers = "THIS BREAKS USERS: a run that a release stored must open, whole, in every later one"

// A storedRun is a folder in testdata/format1.
type storedRun struct {
	name string
	// resume says where the inputs lie now, and makes a finished run longer.
	resume         []string
	weights, model bool
}

const orders = "data.train=data/orders.csv"

var format1 = []storedRun{
	{"finished", []string{orders, "epochs=6"}, true, true},
	{"killed", []string{orders}, true, true},
	{"own-model", []string{orders, "steps=12"}, true, true},
	{"program", []string{"probe.notes=data/notes.txt", "steps=250"}, true, false},
	{"matmul", []string{"matmul.a=data/a.npy", "matmul.b=data/b.npy", "matmul.output=c.npy"}, false, false},
}

func checksums(t *testing.T, dir string) (lines []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name == "README.md" {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		lines = append(lines, fmt.Sprintf("%s %x", name, sha256.Sum256(data)))
		return err
	}))
	return lines
}

func TestTheFilesOfFormat1AreAsTheyWereWritten(t *testing.T) {
	compat.Pin(t, "format1-files.txt", checksums(t, "testdata/format1"))
}

func TestRunsOfFormat1OpenWholeResumeAndVerify(t *testing.T) {
	t.Parallel()
	for _, run := range format1 {
		t.Run(run.name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, "format1")
			dir := filepath.Join(u.Path, run.name)
			before := checksums(t, dir)
			lines := slices.Concat(history(t, dir), results(t, "stored", dir), u.printed(run))
			u.run("verify", run.name, "--data", "data")
			require.Equal(t, before, checksums(t, dir), "reading must not change a run")

			lines = slices.Concat(lines, takeMembers(t, dir), u.resume(run), results(t, "resumed", dir))
			u.run("verify", run.name, "--from-start")
			compat.Pin(t, "format1-"+run.name+".txt", lines)
		})
	}
}

func TestModelsExportedWithFormat1Predict(t *testing.T) {
	t.Parallel()
	u := newUser(t, "format1")
	want := u.run("predict", "finished", "data/new.csv")
	for _, file := range []string{"exported/model.safetensors", "exported/model.npz"} {
		require.Equal(t, want, u.run("predict", file, "data/new.csv"), breaksUsers)
	}
}

// history returns what package store reads of a run, but for its points and checkpoints.
func history(t *testing.T, dir string) []string {
	t.Helper()
	reader, err := store.Read(dir)
	require.NoError(t, err, breaksUsers)
	description, err := reader.Describe()
	require.NoError(t, err, breaksUsers)
	events, err := reader.Events()
	require.NoError(t, err, breaksUsers)
	lines := values(t, "events", marshal(t, events))
	if result := description.Result; result != nil { // JSON has no NaN
		lines, result.Metrics = append(lines, fmt.Sprint("description .Result.Metrics ", result.Metrics)), nil
	}
	return append(lines, values(t, "description", marshal(t, description))...)
}

// results returns every point and the newest state, as runview reads them.
func results(t *testing.T, label, dir string) (lines []string) {
	t.Helper()
	run, err := runview.Open(t.Context(), dir)
	require.NoError(t, err, breaksUsers)
	defer func() { require.NoError(t, run.Close()) }()
	series := map[string][]string{}
	for point, err := range run.Points(t.Context(), runview.Query{}) {
		require.NoError(t, err, breaksUsers)
		if label == "resumed" && strings.HasPrefix(point.Tag, "system/") {
			continue // timings
		}
		bits, err := point.Value.MarshalBinary()
		require.NoError(t, err)
		tag := fmt.Sprint(point.Tag, " ", point.Value.Kind(), " ", point.Collections)
		series[tag] = append(series[tag], fmt.Sprintf("%d: %v %x", point.Step, point.Value, bits))
	}
	for tag, points := range series {
		lines = append(lines, label+" summary "+tag+" "+outline(points))
	}
	checkpoints, err := run.Checkpoints(t.Context())
	require.NoError(t, err, breaksUsers)
	if label == "resumed" {
		checkpoints = checkpoints[len(checkpoints)-1:] // the clock decides where the older one lies
	}
	for _, c := range checkpoints {
		for name, state := range c.State {
			lines = append(lines, fmt.Sprintf("%s checkpoint %d %s %v%v weight=%t sha256 %.12x",
				label, c.Step, name, state.DType(), state.Dims(), slices.Contains(c.Weights, name), sha256.Sum256(state.Bytes())))
		}
	}
	return lines
}

// printed returns what the commands that read a run say of it.
func (u user) printed(run storedRun) []string {
	lines := slices.Concat(
		values(u.T, "status", u.run("status", run.name, "--json")...),
		values(u.T, "summaries json", u.run("summaries", run.name, "--format", "json")...),
		[]string{"summaries csv " + outline(u.run("summaries", run.name, "--format", "csv"))},
	)
	if run.weights {
		u.run("export", run.name, "-o", "out.safetensors")
		lines = append(lines, u.checksum("export", "out.safetensors"))
	}
	if run.model {
		for i, row := range u.run("predict", run.name, "data/new.csv") {
			lines = append(lines, fmt.Sprintf("predict %d %s", i, row))
		}
		lines = append(lines, values(u.T, "eval", u.run("eval", run.name, "data/orders.csv", "--json")...)...)
	}
	return lines
}

func (u user) checksum(label, file string) string {
	data, err := os.ReadFile(filepath.Join(u.Path, file))
	require.NoError(u.T, err)
	return fmt.Sprintf("%s sha256 %x", label, sha256.Sum256(data))
}

// takeMembers returns a run's saved addresses and clears them. A coordinator would
// call those ports, which by now may be anyone's.
func takeMembers(t *testing.T, dir string) []string {
	t.Helper()
	reader, err := store.Read(dir)
	require.NoError(t, err, breaksUsers)
	description, err := reader.Describe()
	require.NoError(t, err, breaksUsers)
	w, err := store.Open(dir, description.Job)
	require.NoError(t, err, breaksUsers)
	members := w.Members()
	require.NoError(t, w.SetMembers(nil))
	require.NoError(t, w.Close())
	return []string{"members " + outline(members)}
}

func (u user) resume(run storedRun) (lines []string) {
	args := []string{"train", "--run", run.name, "--json", "--threads", "1"}
	for _, set := range run.resume {
		args = append(args, "--set", set)
	}
	events := u.run(args...)
	for _, line := range values(u.T, "resumed done", events[len(events)-1]) {
		if !strings.Contains(line, " .time ") && !strings.Contains(line, " .samples_per_s ") && !strings.Contains(line, " .metrics.system/") {
			lines = append(lines, line)
		}
	}
	if i := slices.IndexFunc(events, func(e string) bool { return strings.Contains(e, `"resumed"`) }); i >= 0 {
		lines = append(lines, fmt.Sprint("resumed after step ", testbed.ParseEvent(u.T, events[i]).Step))
	}
	if !run.weights {
		lines = append(lines, u.checksum("resumed product", "c.npy"))
	}
	return lines
}
