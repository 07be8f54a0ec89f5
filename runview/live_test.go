package runview_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

const (
	heldStep  = 6
	lastStep  = 200
	laterStep = 100 // from which there is one more tag
)

// heldRun is a run on two workers whose replica 3 stays in heldStep until release.
type heldRun struct {
	*runview.Run
	dir     string
	release func()
	ended   chan error
}

func holdRun(t *testing.T, faults ...cluster.Fault) heldRun {
	t.Helper()
	gate, saved := make(chan struct{}), make(chan struct{})
	h := heldRun{dir: t.TempDir(), release: sync.OnceFunc(func() { close(gate) }), ended: make(chan error, 1)}
	markSaved := sync.OnceFunc(func() { close(saved) })
	config := cluster.Config{Dir: h.dir, Workers: 2, Replicas: 4, Steps: lastStep, Faults: faults, Job: store.Job{CheckpointEvery: time.Nanosecond}, Logger: slog.New(slog.DiscardHandler)}
	config.OnEvent = func(e coordinator.Event) {
		if e.Kind == coordinator.Checkpoint {
			markSaved()
		}
	}
	var running sync.WaitGroup
	running.Go(func() {
		_, err := cluster.Run(t.Context(), config, func(replica.Spec) (replica.Program, error) {
			return replica.Program{State: replica.Tensors{"w": tensor.Scalar(1.0)}, Compute: func(c *replica.Context) error {
				if c.Step == heldStep && c.ID == 3 {
					<-gate
				}
				c.Summary.Scalar("step", float64(c.Step))
				if c.Step >= laterStep {
					c.Summary.Text("later", fmt.Sprint(c.Step))
				}
				return nil
			}}, nil
		})
		h.ended <- err
	})
	t.Cleanup(running.Wait)
	t.Cleanup(h.release)
	<-saved
	var err error
	h.Run, err = runview.Open(t.Context(), h.dir)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, h.Close()) })
	return h
}

func TestALiveRunTellsWhatItIsDoing(t *testing.T) {
	t.Parallel()
	h := holdRun(t)
	var d runview.Description
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var err error
		d, err = h.Describe(t.Context())
		assert.NoError(c, err)
		assert.EqualValues(c, heldStep-1, d.Status.Step)
		assert.Regexp(c, `replicas? (2-)?3 from worker-`, d.Status.Waiting)
	}, time.Minute, 10*time.Millisecond)
	assert.True(t, d.Training)
	assert.Nil(t, d.Result)
	require.Len(t, d.Status.Workers, 2)
	assert.NotEmpty(t, d.Status.Workers[0].Kernel)
	assert.Positive(t, d.Status.StepTime)

	checkpoint, found, err := h.Checkpoint(t.Context())
	require.NoError(t, err)
	require.True(t, found)
	assert.Contains(t, checkpoint.State, "w")
	_, err = h.Tags(t.Context(), runview.Query{Tags: []string{"stop"}})
	assert.ErrorIs(t, err, store.ErrUnknownTag)
	endpoint, err := os.Stat(filepath.Join(h.dir, "live.json"))
	require.NoError(t, err)
	if runtime.GOOS != "windows" {
		assert.EqualValues(t, 0o600, endpoint.Mode().Perm())
	}

	h.release()
	require.NoError(t, <-h.ended)
	d, err = h.Describe(t.Context())
	require.NoError(t, err)
	assert.False(t, d.Training)
	assert.EqualValues(t, lastStep, d.Result.Step)
	assert.EqualValues(t, lastStep, d.Status.Step)
	assert.NoFileExists(t, filepath.Join(h.dir, "live.json"))

	events, err := h.Events(t.Context())
	require.NoError(t, err)
	var hosted []string
	for _, e := range events {
		if e.Kind == "hosts" && e.Step == 1 {
			hosted = append(hosted, e.Detail)
		}
	}
	assert.Contains(t, []string{"0-1 2-3", "2-3 0-1", "0-3"}, strings.Join(hosted, " "))
}

func TestFollowingSeesEveryPointOnceAcrossARollbackAndTheEnd(t *testing.T) {
	t.Parallel()
	h := holdRun(t, cluster.KillAllWorkers(50))
	next := map[string]int64{"step": 1, "later": laterStep}
	for point, err := range h.Follow(t.Context(), runview.Query{Tags: []string{"step", "later"}}) {
		require.NoError(t, err)
		require.Equal(t, next[point.Tag], point.Step)
		if next[point.Tag]++; point.Step == heldStep-1 {
			h.release()
		}
	}
	assert.Equal(t, map[string]int64{"step": lastStep + 1, "later": lastStep + 1}, next)
	assert.NoError(t, <-h.ended)
}

func TestAReaderThatStallsHoldsUpNeitherARunNorItsNextTrainer(t *testing.T) {
	t.Parallel()
	h := holdRun(t)
	reopen := func(summary.Point) {
		w, err := store.Open(h.dir, store.Job{Program: "cluster", Replicas: 4, Steps: lastStep})
		require.NoError(t, err)
		require.NoError(t, w.Close())
	}
	for point, err := range h.Points(t.Context(), runview.Query{To: 1}) {
		require.NoError(t, err)
		h.release()
		require.NoError(t, <-h.ended)
		reopen(point)
	}
	count := 0
	for point, err := range h.Points(t.Context(), runview.Query{To: 2}) {
		require.NoError(t, err)
		reopen(point)
		count++
	}
	assert.Equal(t, 2, count)
}

func TestALongSeriesIsReadWholeInPages(t *testing.T) {
	t.Parallel()
	const steps = 70_000
	dir := t.TempDir()
	w, err := store.Open(dir, store.Job{})
	require.NoError(t, err)
	for step := range int64(steps) {
		require.NoError(t, w.Append(summary.Point{Tag: "x", Step: step + 1, Value: summary.ScalarValue(float64(step))}))
	}

	// No coordinator speaks for this writer.
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = runview.Open(brief, dir)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.NoError(t, w.Close())

	run, err := runview.Open(t.Context(), dir)
	require.NoError(t, err)
	seen := 0.0
	for point, err := range run.Points(t.Context(), runview.Query{}) {
		if err != nil || point.Value.Scalar() != seen {
			t.Fatalf("point %v: %v, %v", seen, point, err)
		}
		seen++
	}
	assert.EqualValues(t, steps, seen)
}
