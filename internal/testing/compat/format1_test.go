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
	"github.com/lockstep/lockstep/train"
)

const breaksUsers = "THIS BREAKS USERS: a run that a release stored must open, whole, in every later one"

// A storedRun is a run's folder in one of the folders of testdata.
type storedRun struct {
	name string
	// resume says where the inputs lie now, and makes a finished run longer.
	resume  []string
	weights bool
	// A model predicts for unseen, and is measured on known. A language model has no unseen, and generates instead.
	unseen string
	known  []string
}

const orders, sales, story = "data.train=data/orders.csv", "data.train=data/sales", "data.train=data/story.txt"

var storedRuns = map[string][]storedRun{
	"format1": {
		{"finished", []string{orders, "epochs=6"}, true, "data/new.csv", []string{"data/orders.csv"}},
		{"killed", []string{orders}, true, "data/new.csv", []string{"data/orders.csv"}},
		{"own-model", []string{orders, "steps=12"}, true, "data/new.csv", []string{"data/orders.csv"}},
		{"program", []string{"probe.notes=data/notes.txt", "steps=250"}, true, "", nil},
		{"matmul", []string{"matmul.a=data/a.npy", "matmul.b=data/b.npy", "matmul.output=c.npy"}, false, "", nil},
	},
	"format1-release2": {
		{"language", []string{story, "steps=20"}, true, "", []string{"data/story.txt"}},
		{"fine-tuned", []string{story, "model.init=data/llama", "steps=8"}, true, "", []string{"data/story.txt"}},
		{"lora", []string{story, "model.init=data/llama", "steps=8"}, false, "", nil}, // Its model has a test of its own.
		{"cnn", []string{"data.train=data/pictures", "epochs=6"}, true, "data/pictures/up", []string{"data/pictures"}},
		{
			"resnet", []string{"data.train=data/images.npy", "data.train_labels=data/labels.npy", "epochs=6"},
			true, "data/pictures/up", []string{"data/images.npy", "--labels", "data/labels.npy"},
		},
		{"tables", []string{sales, "epochs=6"}, true, "data/new.csv", []string{"data/sales"}},
		{"further", []string{"data.train=data/new.csv", "model.init=exported/tables.npz", "epochs=6"}, true, "data/new.csv", []string{"data/sales"}},
		{"own-task", []string{sales, "epochs=6"}, true, "data/new.csv", []string{"data/sales"}},
		{"standby", []string{sales, "steps=410"}, true, "data/new.csv", []string{"data/sales"}},
	},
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
	for folder := range storedRuns {
		compat.Pin(t, folder+"-files.txt", checksums(t, "testdata/"+folder))
	}
}

func TestRunsOfFormat1OpenWholeResumeAndVerify(t *testing.T) {
	t.Parallel()
	for folder, runs := range storedRuns {
		for _, run := range runs {
			t.Run(run.name, func(t *testing.T) {
				t.Parallel()
				u := newUser(t, folder)
				dir := filepath.Join(u.Path, run.name)
				before := checksums(t, dir)
				lines := slices.Concat(history(t, dir), results(t, "stored", dir), u.printed(run))
				u.run("verify", run.name, "--data", "data", "--data", "exported")
				require.Equal(t, before, checksums(t, dir), "reading must not change a run")

				lines = slices.Concat(lines, takeMembers(t, dir), u.resume(run), results(t, "resumed", dir))
				u.run("verify", run.name, "--from-start")
				compat.Pin(t, folder+"-"+run.name+".txt", lines)
			})
		}
	}
}

func TestModelsExportedWithFormat1AnswerAsTheirRunsDo(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ folder, run, export, command, argument string }{
		{"format1", "finished", "model.safetensors", "predict", "data/new.csv"},
		{"format1", "finished", "model.npz", "predict", "data/new.csv"},
		{"format1-release2", "tables", "tables.npz", "predict", "data/new.csv"},
		{"format1-release2", "own-task", "own-task.safetensors", "predict", "data/new.csv"},
		{"format1-release2", "cnn", "cnn.npz", "predict", "data/pictures"},
		{"format1-release2", "resnet", "resnet.safetensors", "predict", "data/images.npy"},
		{"format1-release2", "fine-tuned", "fine-tuned.safetensors", "generate", "--tokens=10"},
		{"format1-release2", "language", "language", "generate", "--tokens=10"},
	} {
		u := newUser(t, c.folder)
		require.Equal(t, u.run(c.command, c.run, c.argument), u.run(c.command, "exported/"+c.export, c.argument), breaksUsers)
	}
}

func TestAdaptersOfFormat1ServeOnceTheirCheckpointIsFound(t *testing.T) {
	t.Parallel()
	u := newUser(t, "format1-release2")
	takeMembers(t, filepath.Join(u.Path, "lora"))
	u.run("train", "--run", "lora", "--set", story, "--set", "model.init=data/llama")
	compat.Pin(t, "format1-release2-lora-model.txt", u.used(storedRun{name: "lora", weights: true, known: []string{"data/story.txt"}}))
}

func TestAnUnfinishedRunOfFormat1LoadsWithAWarning(t *testing.T) {
	t.Parallel()
	killed, err := train.Load(filepath.Join(newUser(t, "format1").Path, "killed"))
	require.NoError(t, err, breaksUsers)
	require.Len(t, killed.Warnings(), 1)
	require.Contains(t, killed.Warnings()[0], "is not finished: these are its weights after step 966")
}

func TestARunOfFormat1ThatFailedStillSaysWhy(t *testing.T) {
	t.Parallel()
	u := newUser(t, "format1-release2")
	compat.Pin(t, "format1-release2-failed.txt", append(history(t, filepath.Join(u.Path, "failed")), u.printed(storedRun{name: "failed"})...))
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
	return slices.Concat(
		values(u.T, "status", u.run("status", run.name, "--json")...),
		values(u.T, "summaries json", u.run("summaries", run.name, "--format", "json")...),
		[]string{"summaries csv " + outline(u.run("summaries", run.name, "--format", "csv"))},
		u.used(run),
	)
}

// used returns what the commands that use a run's weights give.
func (u user) used(run storedRun) (lines []string) {
	if run.weights {
		u.run("export", run.name, "-o", "out.safetensors")
		lines = append(lines, u.checksum("export", "out.safetensors"))
	}
	if run.known == nil {
		return lines
	}
	if run.unseen == "" {
		lines = append(lines, fmt.Sprintf("generate %+q", u.run("generate", run.name, "--prompt", "The fox", "--tokens", "30")))
	} else {
		for i, row := range u.run("predict", run.name, run.unseen) {
			lines = append(lines, fmt.Sprintf("predict %d %s", i, row))
		}
	}
	return append(lines, values(u.T, "eval", u.run(append([]string{"eval", run.name, "--json"}, run.known...)...)...)...)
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
		if !strings.Contains(line, " .time ") && !strings.Contains(line, "_per_s ") && !strings.Contains(line, " .metrics.system/") {
			lines = append(lines, line)
		}
	}
	if i := slices.IndexFunc(events, func(e string) bool { return strings.Contains(e, `"resumed"`) }); i >= 0 {
		lines = append(lines, fmt.Sprint("resumed after step ", testbed.ParseEvent(u.T, events[i]).Step))
	}
	if run.name == "matmul" {
		lines = append(lines, u.checksum("resumed product", "c.npy"))
	}
	return lines
}
