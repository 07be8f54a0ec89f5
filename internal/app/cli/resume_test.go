package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

// stepsPerEpoch is that of newEpochJob, whose last batch is short.
const stepsPerEpoch = 7

// newEpochJob returns a folder with a cheap job in which each step has other rows.
func newEpochJob(t *testing.T) folder {
	var table strings.Builder
	table.WriteString("x,y,label\n")
	for i := range 65 {
		fmt.Fprintf(&table, "%d,%d,%d\n", i*7%11, i*i%13, i%3)
	}
	f := newFolder(t)
	f.Write("rows.csv", table.String())
	f.Write("job.toml", strings.Replace(smallJob, "batch = 3", "batch = 10", 1))
	return f
}

// An ending is all that the promise covers of a finished run.
type ending struct {
	step      int
	hash      string
	metrics   map[string]float64
	summaries []string
}

func (f folder) ending(run string, o testbed.Outcome) ending {
	f.T.Helper()
	done := o.Done()
	summaries := f.promisedSummaries(run)
	require.Greater(f.T, len(summaries), done.Step)
	return ending{done.Step, done.Hash, done.Metrics, summaries}
}

// calm returns the ending of job.toml on one worker, with no fault.
func (f folder) calm(flags ...string) ending {
	f.T.Helper()
	run := f.T.TempDir()
	return f.ending(run, f.run(append([]string{"train", "job.toml", "--json", "--threads", "1", "--run", run}, flags...)...))
}

func TestFiveEpochsAndFiveMoreEqualTenAndAFinishedRunSaysItAgain(t *testing.T) {
	t.Parallel()
	f := newEpochJob(t)
	f.run("train", "job.toml", "--run", "run", "--set", "epochs=5", "--workers", "3")
	more := f.run("train", "--json", "--run", "run", "--set", "epochs=10", "--workers", "2")
	assert.Equal(t, 5*stepsPerEpoch+1, more.Events("step")[0].Step)
	want := f.calm("--set", "epochs=10")
	assert.Equal(t, want, f.ending("run", more))

	for _, job := range [][]string{nil, {"job.toml", "--set", "epochs=10"}} {
		again := f.run(append([]string{"train", "--json", "--run", "run"}, job...)...)
		assert.Empty(t, again.Events("step"))
		assert.Equal(t, want, f.ending("run", again))
	}
}

func TestAChangedJobOrDataIsRefusedAndTheRunStays(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	want := f.ending("run", f.run("train", "job.toml", "--json", "--run", "run"))
	refused := func(difference string, flags ...string) {
		for _, command := range [][]string{{"train"}, {"train", "job.toml"}, {"coordinator", "job.toml"}} {
			o := f.start(append(append(command, "--run", "run", "--set", "steps=30"), flags...)...).Wait()
			assert.Equal(t, 2, o.Status, command)
			assert.Regexp(t, difference, o.Stderr, command)
		}
	}
	refused(`lr.*0\.001.*0\.5`, "--set", "optimizer.lr=0.5")
	f.Write("rows.csv", strings.Replace(smallTable, "2.5", "2.6", 1))
	refused(`data\.train`)

	f.Write("rows.csv", smallTable)
	assert.Equal(t, want, f.ending("run", f.run("train", "--json", "--run", "run")))
}

func TestAFolderThatHoldsSomethingElseIsLeftAlone(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	f.Write("letters/first.txt", "Dear reader")
	for _, command := range [][]string{{"train"}, {"train", "job.toml"}, {"coordinator", "job.toml"}} {
		o := f.start(append(command, "--run", "letters")...).Wait()
		assert.Equal(t, 2, o.Status, command)
		assert.Contains(t, o.Stderr, "letters")
		entries, err := os.ReadDir(filepath.Join(f.Path, "letters"))
		require.NoError(t, err)
		assert.Len(t, entries, 1)
	}
}

// A runStatus is what the status command says of a run's end.
type runStatus struct{ State, Failure, Waiting string }

func (f folder) status(run string) (s runStatus) {
	f.T.Helper()
	require.NoError(f.T, json.Unmarshal([]byte(f.run("status", run, "--json").Stdout()), &s))
	return s
}

func TestAFailedRunSaysWhy(t *testing.T) {
	t.Parallel()
	f := newEpochJob(t)
	stderr := f.refusal(1, "train", "job.toml", "--run", "run", "--set", "optimizer.kind=sgd", "--set", "optimizer.lr=1e30")
	_, reason, _ := strings.Cut(strings.TrimSpace(stderr), "lockstep: ")
	reason, advice, _ := strings.Cut(reason, "; ")
	require.Contains(t, reason, "not finite")
	assert.Contains(t, advice, "a lower optimizer.lr")

	assert.Equal(t, runStatus{State: "stopped", Failure: reason}, f.status("run"))
	shown := f.run("status", "run").Stdout()
	assert.Regexp(t, `failure +`+regexp.QuoteMeta(reason)+`\n`, shown)
	assert.NotContains(t, shown, "waiting")
}

func TestAMistypedRunSaysThatItLearnsTheDigits(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	assert.NotContains(t, f.run("train", "job.toml", "--run", "run").Stderr, "digits")
	assert.NotContains(t, f.run("train", "--run", "run").Stderr, "digits")
	assert.Contains(t, f.run("train", "--run", "rnu", "--set", "steps=1").Stderr, "the built-in digits")
}

func TestALengthThatIsFixedSaysSo(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	f.run("train", "job.toml", "--run", "run", "--set", "optimizer.schedule=cosine")
	refusal := f.refusal(2, "train", "--run", "run", "--set", "steps=30")
	assert.Contains(t, refusal, "steps: 20, now 30; this job's results depend on its length")
	assert.Contains(t, refusal, "optimizer.schedule is a cosine")
	assert.Contains(t, refusal, "give --run another folder")
	assert.Contains(t, f.refusal(2, "train", "job.toml", "--run", "run", "--set", "steps=30"), "--set model.init=run")
}
