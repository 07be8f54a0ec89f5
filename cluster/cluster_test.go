package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// walk moves a vector by each replica's noise, so that any other order of addition shows.
// Every third step has a second round.
func walk(length int) replica.Factory {
	return func(replica.Spec) (replica.Program, error) {
		position, noise := make([]float32, length), make([]float32, length)
		state, err := tensor.FromSlice(position)
		return replica.Program{
			State: replica.Tensors{"position": state},
			Compute: func(c *replica.Context) error {
				// The rest repeats these, at a period that divides no slice, as the race detector makes a long loop crawl.
				drawn := min(length, 101)
				for i := range drawn {
					noise[i] = float32(c.Rand().Float64()) - position[length-1-i]/8
				}
				for drawn < length {
					drawn += copy(noise[drawn:], noise[:drawn])
				}
				c.Summary.Scalar(fmt.Sprint("noise", c.Round), float64(noise[0]))
				move, err := tensor.FromSlice(noise)
				c.Sum("move", move)
				return err
			},
			Apply: func(c *replica.Context, total replica.Tensors) error {
				c.Summary.Scalar(fmt.Sprint("position", c.Round), float64(position[0]))
				if c.Step%3 == 0 && c.Round == 0 {
					c.NextRound()
				}
				return tensor.AddInto(state, state, total["move"])
			},
		}, err
	}
}

func computing(compute func(*replica.Context) error) replica.Factory {
	return func(replica.Spec) (replica.Program, error) { return replica.Program{Compute: compute}, nil }
}

// assertCalm compares a result with that of the same job in one goroutine.
func assertCalm(t *testing.T, config cluster.Config, factory replica.Factory, got cluster.Result) {
	t.Helper()
	want, err := replica.Simulate(t.Context(), replica.Simulation{Job: store.Job{Seed: config.Seed, Replicas: config.Replicas, Steps: config.Steps}}, factory)
	if assert.NoError(t, err) {
		assert.Equal(t, store.Checkpoint{State: want.State}.WeightsSHA256(), got.WeightsSHA256)
		assert.Equal(t, got.WeightsSHA256, store.Checkpoint{State: got.State}.WeightsSHA256())
		assert.Equal(t, want.Points, got.Points)
	}
}

func TestTwentyClustersRunAtOnce(t *testing.T) {
	var all sync.WaitGroup
	for i := range 20 {
		all.Go(func() {
			config := cluster.Config{Workers: 1 + i%4, Replicas: 1 + i%7, Steps: 7, Seed: uint64(i)}
			if result, err := cluster.Run(t.Context(), config, walk(10)); assert.NoError(t, err) {
				assertCalm(t, config, walk(10), result)
			}
		})
	}
	all.Wait()
}

func TestARunLeavesNoFileBehind(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("open files are counted in /proc")
	}
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a finalizer would close what was forgotten
	run := func() []os.DirEntry {
		_, err := cluster.Run(t.Context(), cluster.Config{Workers: 3}, walk(10_000))
		require.NoError(t, err)
		goleak.VerifyNone(t)
		open, err := os.ReadDir("/proc/self/fd")
		require.NoError(t, err)
		return open
	}
	first := run()
	assert.Len(t, run(), len(first))
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestALongerJobResumesTheRunInDir(t *testing.T) {
	config := cluster.Config{Workers: 2, Replicas: 5, Steps: 4, Dir: t.TempDir()}
	_, err := cluster.Run(t.Context(), config, walk(10))
	require.NoError(t, err)
	var steps []int64
	config.Workers, config.Steps, config.OnEvent = 3, 7, func(e coordinator.Event) {
		if e.Kind == coordinator.Step {
			steps = append(steps, e.Step)
		}
	}
	result, err := cluster.Run(t.Context(), config, walk(10))
	require.NoError(t, err)
	assert.Equal(t, []int64{5, 6, 7}, steps)
	assertCalm(t, config, walk(10), result)
}

func TestTheProgramsOwnErrorComesBack(t *testing.T) {
	errTea := errors.New("out of tea")
	_, err := cluster.Run(t.Context(), cluster.Config{Workers: 3, Steps: 5}, computing(func(c *replica.Context) error {
		if c.Step == 3 && c.ID == 6 {
			return errTea
		}
		return nil
	}))
	assert.ErrorIs(t, err, errTea)
	assert.EqualError(t, err, "step 3: replica 6: out of tea")

	_, err = cluster.Run(t.Context(), cluster.Config{Workers: 2}, func(replica.Spec) (replica.Program, error) { return replica.Program{}, errTea })
	assert.ErrorIs(t, err, errTea)
}

func TestCancellingEndsTheRun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := cluster.Run(ctx, cluster.Config{Workers: 2, Steps: math.MaxInt32, OnEvent: func(e coordinator.Event) {
		if e.Kind == coordinator.Step {
			cancel()
		}
	}}, walk(10))
	assert.ErrorIs(t, err, context.Canceled)
}

func TestAnImpossibleClusterIsRefused(t *testing.T) {
	for want, config := range map[string]cluster.Config{
		"workers, not -1": {Workers: -1}, "replicas": {Replicas: -2}, "a step": {Steps: -1}, "threads": {Threads: -1},
	} {
		_, err := cluster.Run(t.Context(), config, walk(1))
		assert.ErrorContains(t, err, want)
	}
}

func TestOutputsArriveInOrderWithOneNaN(t *testing.T) {
	var got []string
	_, err := cluster.Run(t.Context(), cluster.Config{Workers: 3, Replicas: 3, Steps: 2, OnOutput: func(o coordinator.Output) error {
		got = append(got, fmt.Sprintf("%d %d %s %x", o.Step, o.Replica, o.Name, o.Tensor.Bytes()))
		return nil
	}}, computing(func(c *replica.Context) error {
		if c.ID != 1 {
			c.Output("nan", tensor.Scalar(math.Float32frombits(0xffc00001+uint32(c.ID))))
			c.Output("id", tensor.Scalar(uint8(c.ID)))
		}
		return nil
	}))
	require.NoError(t, err)
	assert.Equal(t, []string{
		"1 0 id 00", "1 0 nan 0000c07f", "1 2 id 02", "1 2 nan 0000c07f",
		"2 0 id 00", "2 0 nan 0000c07f", "2 2 id 02", "2 2 nan 0000c07f",
	}, got)
}

// reading has each replica output one byte from the middle of its MiB of the input.
func reading(spec replica.Spec) (replica.Program, error) {
	return replica.Program{Compute: func(c *replica.Context) error {
		var b [1]byte
		_, err := spec.Inputs["data"].ReadAt(b[:], int64(c.ID)<<20+300_000)
		c.Output("byte", tensor.Scalar(b[0]))
		return err
	}}, nil
}

func inputJob(t *testing.T) store.Job {
	t.Helper()
	data := make([]byte, 4<<20)
	for i := range data {
		data[i] = byte(i >> 18)
	}
	path := filepath.Join(t.TempDir(), "data")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	input, err := store.Fingerprint("data", path)
	require.NoError(t, err)
	return store.Job{Replicas: 4, Inputs: []store.Input{input}}
}

func TestAWorkerFetchesOnlyWhatItReads(t *testing.T) {
	var got []byte
	result, err := cluster.Run(t.Context(), cluster.Config{Job: inputJob(t), FetchInputs: true, OnOutput: func(o coordinator.Output) error {
		got = append(got, o.Tensor.Bytes()...)
		return nil
	}}, reading)
	require.NoError(t, err)
	assert.Equal(t, []byte{1, 5, 9, 13}, got)
	assert.EqualValues(t, 4*256<<10, result.FetchedBytes["worker-1"])
}

// edit changes a byte that replica 3 reads, and keeps the file's size and time.
func edit(t *testing.T, path string) {
	t.Helper()
	info, err := os.Stat(path)
	require.NoError(t, err)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = file.WriteAt([]byte{99}, 3<<20+300_000)
	require.NoError(t, errors.Join(err, file.Close(), os.Chtimes(path, info.ModTime(), info.ModTime())))
}

func TestAnInputIsJudgedByItsContents(t *testing.T) {
	touch := func(t *testing.T, path string) { require.NoError(t, os.Chtimes(path, time.Time{}, time.Unix(1, 0))) }
	replace := func(t *testing.T, path string) { require.NoError(t, os.WriteFile(path, make([]byte, 5<<20), 0o600)) }
	for _, c := range []struct {
		change func(*testing.T, string)
		at     coordinator.EventKind // empty is before the coordinator opens
		served bool
	}{
		{touch, coordinator.Listening, true}, {touch, coordinator.WorkerJoined, true},
		{edit, "", false}, {edit, coordinator.Listening, false}, {edit, coordinator.WorkerJoined, false}, {replace, coordinator.WorkerJoined, false},
	} {
		for _, fetch := range []bool{false, true} {
			job := inputJob(t)
			changeAt := func(e coordinator.Event) {
				if e.Kind == c.at {
					c.change(t, job.Inputs[0].Path)
				}
			}
			changeAt(coordinator.Event{})
			_, err := cluster.Run(t.Context(), cluster.Config{Job: job, FetchInputs: fetch, OnEvent: changeAt}, reading)
			if c.served {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, job.Inputs[0].Path+" has changed since the run began", c.at)
			}
		}
	}
}

func TestAWorkerWhoseOwnCopyChangesFetchesTheRest(t *testing.T) {
	job := inputJob(t)
	path := job.Inputs[0].Path
	original, err := os.ReadFile(path)
	require.NoError(t, err)
	var got []byte
	_, err = cluster.Run(t.Context(), cluster.Config{Job: job, OnEvent: func(e coordinator.Event) {
		// The coordinator has opened the file by the first event, so from then on the path is the worker's alone.
		switch e.Kind {
		case coordinator.Listening:
			assert.NoError(t, errors.Join(os.WriteFile(path+".copy", original, 0o600), os.Rename(path+".copy", path)))
		case coordinator.WorkerJoined:
			edit(t, path)
		}
	}, OnOutput: func(o coordinator.Output) error {
		got = append(got, o.Tensor.Bytes()...)
		return nil
	}}, reading)
	require.NoError(t, err)
	assert.Equal(t, []byte{1, 5, 9, 13}, got)
}

func TestAMessageThatCanNeverBeSentEndsTheRun(t *testing.T) {
	many := map[string]float64{}
	for i := range 150_000 {
		many[fmt.Sprint(i)] = 1
	}
	for want, program := range map[string]replica.Program{
		`step 2: Metrics: the key "caf\xe9" is not UTF-8`:      {Metrics: func() map[string]float64 { return map[string]float64{"caf\xe9": 1} }},
		"the message State with 150000 metrics cannot be sent": {Metrics: func() map[string]float64 { return many }},
	} {
		program.Compute = func(*replica.Context) error { return nil }
		for _, workers := range []int{1, 3} {
			var events history
			_, err := cluster.Run(t.Context(), cluster.Config{Workers: workers, Steps: 2, OnEvent: events.add}, func(replica.Spec) (replica.Program, error) { return program, nil })
			assert.ErrorContains(t, err, want)
			assert.Len(t, events.of(coordinator.WorkerJoined), workers)
		}
	}
}

func BenchmarkThreeWorkersAndTenSteps(b *testing.B) {
	for b.Loop() {
		_, err := cluster.Run(b.Context(), cluster.Config{Workers: 3, Steps: 10}, walk(100))
		require.NoError(b, err)
	}
}

func TestASummaryCanAskForOtherReplicas(t *testing.T) {
	for _, workers := range []int{1, 3} {
		result, err := cluster.Run(t.Context(), cluster.Config{Workers: workers, Replicas: 6}, computing(func(c *replica.Context) error {
			id := float64(c.ID)
			c.Summary.Scalar("first", id)
			c.Summary.Scalar("last", id, summary.LastReplica())
			c.Summary.Scalar("sum", id, summary.Sum())
			if c.ID%2 == 1 {
				c.Summary.Scalar("mean", id, summary.Mean())
			}
			return nil
		}))
		require.NoError(t, err)
		assert.Equal(t, map[string]float64{"first": 0, "last": 5, "sum": 15, "mean": 3}, result.Metrics)
	}
}
