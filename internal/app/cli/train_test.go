package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/cpu"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

// awkward turns the digits into a job with sizes that divide nothing. Its eight
// steps take in an epoch's short last batch.
func awkward(args ...string) []string {
	return append([]string{
		"train", "--json", "--set", "replicas=5", "--set", "batch=211", "--set", "model.hidden=[270, 45]", "--set", "steps=8",
	}, args...)
}

// kernels says which code paths this CPU has.
var kernels = map[string]bool{
	"go":     true,
	"avx2":   cpu.X86.HasAVX2 && cpu.X86.HasFMA,
	"avx512": cpu.X86.HasAVX512F,
}

func TestWithNoArgumentsItLearnsTheDigitsAndSaysWhereTheRunIs(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	o := f.run("train")

	result := map[string]string{}
	for _, line := range o.Lines {
		name, value, _ := strings.Cut(line, " ")
		result[name] = strings.TrimSpace(value)
	}
	accuracy, err := strconv.ParseFloat(result["validation/accuracy"], 64)
	require.NoError(t, err, o.Stdout())
	assert.GreaterOrEqual(t, accuracy, 0.96)
	assert.Len(t, result["weights_sha256"], 64)
	assert.Equal(t, "runs", filepath.Dir(result["run"]))
	assert.FileExists(t, filepath.Join(f.Path, result["run"], "run.db"))

	assert.Regexp(t, `step +\d+/\d+  loss \S+ +\S+ samples/s  \d+:\d\d left\n`, o.Stderr)
	assert.NotContains(t, o.Stderr, "\r")
	assert.NotContains(t, o.Stderr, "\x1b")
	assert.Less(t, strings.Count(o.Stderr, "\n"), 15, o.Stderr)
}

func TestARunThatEndsEarlySaysSo(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	f.Write("contrary.csv", "x,y,label\n0.5,1,1\n-1,2.5,0\n3,-2,1\n") // training raises its loss
	early := f.run("train", "job.toml", "--run", "early", "--set", "data.validation=contrary.csv", "--set", "patience=2")
	assert.Regexp(t, `^steps +3 of 20 \(ended early\)\n`, early.Stdout())
	assert.Regexp(t, `\nstep +3 of 20 \(ended early\)\n`, f.run("status", "early").Stdout())

	assert.Regexp(t, `^steps +20\n`, f.run("train", "job.toml", "--run", "whole").Stdout())
	assert.Regexp(t, `\nstep +20 of 20\n`, f.run("status", "whole").Stdout())
}

func TestWorkersThreadsAndKernelsDoNotChangeABit(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	want := f.run(awkward("--run", "alone", "--workers", "1", "--threads", "1")...).Done()
	wantSummaries := f.promisedSummaries("alone")
	require.Greater(t, len(wantSummaries), 8)

	check := func(f folder, workers, threads int) {
		run := fmt.Sprint(workers, " workers, ", threads, " threads ", f.Env)
		o := f.run(awkward("--run", run, "--workers", strconv.Itoa(workers), "--threads", strconv.Itoa(threads))...)
		assert.Len(t, o.Events("worker_joined"), workers, run)
		shared := slices.ContainsFunc(o.Events("step"), func(e testbed.Event) bool { return e.Workers > 1 })
		assert.Equal(t, workers > 1, shared, run)
		got := o.Done()
		assert.Equal(t, want.Hash, got.Hash, run)
		assert.Equal(t, want.Metrics, got.Metrics, run)
		assert.Equal(t, wantSummaries, f.promisedSummaries(run), run)
	}
	for _, workers := range []int{1, 2, 3, 7} {
		check(f, workers, 1)
		check(f, workers, 2)
	}
	for kernel, present := range kernels {
		if present {
			check(f.with("LOCKSTEP_KERNEL="+kernel), 2, 2)
		}
	}
	assert.NotEqual(t, want.Hash, f.run(awkward("--set", "seed=1")...).Done().Hash, "another seed")
}

func TestTheLossIsTheMeanOverTheWholeBatch(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	firstLoss := func(replicas string) float64 {
		f.run(awkward("--run", replicas, "--set", "replicas="+replicas, "--set", "steps=1")...)
		lines := f.run("summaries", replicas, "train/loss", "--format", "csv").Lines
		require.Len(t, lines, 2)
		loss, err := strconv.ParseFloat(strings.TrimPrefix(lines[1], "train/loss,1,"), 64)
		require.NoError(t, err)
		return loss
	}
	whole := firstLoss("1")
	assert.InDelta(t, 2.3, whole, 0.7, "an untrained model guesses among ten digits")
	assert.InEpsilon(t, whole, firstLoss("5"), 1e-6)
}

func TestThreeRowsTrainOnEightReplicas(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	job := []string{"train", "job.toml", "--json", "--set", "replicas=8"}
	alone := f.run(job...).Done()
	assert.Equal(t, 20, alone.Step)
	assert.Equal(t, alone.Hash, f.run(append(job, "--workers", "8")...).Done().Hash)
	assert.Greater(t, f.run(append(job, "--set", "steps=1")...).Done().Metrics["validation/loss"], alone.Metrics["validation/loss"])
}

func TestEventsTellOfEveryWorkerAndThenOfEveryStep(t *testing.T) {
	t.Parallel()
	o := newSmallJob(t).run("train", "job.toml", "--workers", "3", "--json")

	var kinds []string
	for _, line := range o.Lines {
		e := testbed.ParseEvent(t, line)
		assert.WithinDuration(t, time.Now(), time.Unix(int64(e.Time), 0), time.Hour)
		kinds = append(kinds, e.Event)
	}
	assert.Equal(t, []string{"listening", "worker_joined", "worker_joined", "worker_joined", "step"}, kinds[:5])
	assert.Regexp(t, `^127\.0\.0\.1:[1-9]\d*$`, o.Events("listening")[0].Address)

	pids := map[int]bool{}
	for _, e := range o.Events("worker_joined") {
		assert.NotEmpty(t, e.Name)
		pids[e.PID] = true
	}
	assert.Len(t, pids, 3, "workers are processes")

	steps := o.Events("step")
	require.Len(t, steps, 20)
	for i, e := range steps {
		assert.Equal(t, i+1, e.Step)
		assert.Positive(t, e.Workers)
	}
	assert.True(t, slices.ContainsFunc(o.Events("checkpoint"), func(e testbed.Event) bool { return e.Step == 20 }))
	assert.Positive(t, o.Done().Speed)
	assert.Contains(t, o.Done().Metrics, "validation/accuracy")
}

func TestRunsStartedAtOnceNeverMeet(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	job := func(seed int) []string {
		return []string{"train", "job.toml", "--json", "--workers", "2", "--set", "steps=200", "--set", fmt.Sprint("seed=", seed)}
	}
	together := []*testbed.Process{f.start(job(0)...), f.start(job(1)...)}
	for seed, p := range together {
		o := p.Succeed()
		assert.Len(t, o.Events("worker_joined"), 2)
		assert.Equal(t, newSmallJob(t).run(job(seed)...).Done().Hash, o.Done().Hash)
	}
	runs, err := os.ReadDir(filepath.Join(f.Path, "runs"))
	require.NoError(t, err)
	assert.Len(t, runs, 2)
}

func TestTheRunFolderAloneGoesOnWithTheStoredJob(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	first := f.run("train", "job.toml", "--json", "--run", "halves").Done()

	again := f.run("train", "--json", "--run", "halves")
	assert.Equal(t, first.Hash, again.Done().Hash)
	assert.Empty(t, again.Events("worker_joined"), "a finished run needs no workers")

	longer := f.run("train", "--json", "--run", "halves", "--set", "steps=40", "--workers", "2")
	assert.Equal(t, 21, longer.Events("step")[0].Step)
	assert.Equal(t, f.run("train", "job.toml", "--json", "--set", "steps=40").Done().Hash, longer.Done().Hash)
}

func TestATableNeedsNoJobFile(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.Write("my rows.csv", "x,y,7\n"+strings.Repeat("0,1,0\n1,0,1\n", 10))
	done := f.run("train", "--data", "my rows.csv", "--target", "7", "--set", "steps=50", "--json").Done()
	assert.Equal(t, 1.0, done.Metrics["validation/accuracy"])
}

func TestAModelOf100MBTrains(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes gigabytes under the race detector")
	}
	if runtime.GOARCH != "amd64" {
		t.Skip("it takes minutes on the portable kernel")
	}
	t.Parallel()
	f := newSmallJob(t)
	done := f.run("train", "job.toml", "--json", "--run", "large", "--workers", "2",
		"--set", "model.hidden=[5000, 5000]", "--set", "replicas=2", "--set", "steps=2", "--set", "optimizer.kind=sgd").Done()
	assert.Equal(t, 2, done.Step)
	// The job validates on its one batch, so this is the loss before and after the last update.
	assert.Less(t, done.Metrics["validation/loss"], done.Metrics["train/loss"])

	checkpoints, err := filepath.Glob(filepath.Join(f.Path, "large", "checkpoints", "*.safetensors"))
	require.NoError(t, err)
	require.NotEmpty(t, checkpoints)
	info, err := os.Stat(checkpoints[0])
	require.NoError(t, err)
	assert.Greater(t, info.Size(), int64(100e6))
}

func TestADivergingRunFailsWithStatus1(t *testing.T) {
	t.Parallel()
	o := newSmallJob(t).start("train", "job.toml", "--workers", "2", "--set", "optimizer.kind=sgd", "--set", "optimizer.lr=1e30").Wait()
	assert.Equal(t, 1, o.Status, o.Stderr)
	assert.Regexp(t, `\nlockstep: .*step \d+.*\n$`, o.Stderr)
	assert.Empty(t, o.Lines)
}
