package coordinator_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

// walk adds noise to a vector that is long enough to travel in chunks.
func walk(replica.Spec) (replica.Program, error) {
	position := make([]float32, 5000)
	state, err := tensor.FromSlice(position)
	return replica.Program{
		State: replica.Tensors{"position": state},
		Compute: func(c *replica.Context) error {
			noise := make([]float32, len(position))
			for i := range noise {
				noise[i] = float32(c.Rand().Float64()) - position[i]/8
			}
			c.Summary.Scalar("noise", float64(noise[0]))
			move, err := tensor.FromSlice(noise)
			c.Sum("move", move)
			return err
		},
		Apply: func(c *replica.Context, total replica.Tensors) error {
			c.Summary.Scalar("position", float64(position[0]))
			return tensor.AddInto(state, state, total["move"])
		},
	}, err
}

var walkJob = store.Job{Program: "walk", Seed: 3, Replicas: 5, Steps: 6}

type served struct {
	result  store.Result
	err     error
	events  []coordinator.Event
	workers []error
}

func serve(t *testing.T, config coordinator.Config, workers int, factory replica.Factory) served {
	t.Helper()
	var s served
	config.MinWorkers = workers
	config.OnEvent = func(e coordinator.Event) { s.events = append(s.events, e) }
	c, err := coordinator.Open(config)
	require.NoError(t, err)
	ended := make(chan error)
	for i := range workers {
		// With a folder for sockets, a worker is not judged by its link, which seems slow on a busy machine.
		worker := replica.WorkerConfig{Join: []string{c.Address()}, Name: fmt.Sprint("w", i), Threads: 1, SocketDir: t.TempDir()}
		go func() { ended <- replica.Work(t.Context(), worker, factory) }()
	}
	s.result, s.err = c.Run(t.Context())
	for range workers {
		s.workers = append(s.workers, <-ended)
	}
	return s
}

func TestAnyNumberOfWorkersGivesTheSimulatedBits(t *testing.T) {
	want, err := replica.Simulate(t.Context(), replica.Simulation{Job: walkJob}, walk)
	require.NoError(t, err)
	for _, workers := range []int{1, 2, 3, 7} {
		s := serve(t, coordinator.Config{Dir: t.TempDir(), Job: walkJob}, workers, walk)
		require.NoError(t, errors.Join(s.err, errors.Join(s.workers...)))
		assert.Equal(t, store.Checkpoint{State: want.State}.WeightsSHA256(), s.result.WeightsSHA256)
		var points []summary.Point
		for _, e := range s.events {
			points = append(points, e.Points...)
		}
		assert.Equal(t, want.Points, points)
	}
}

func TestEventsTellTheRunInOrder(t *testing.T) {
	job := walkJob
	job.Steps = 2
	var kinds []coordinator.EventKind
	for _, e := range serve(t, coordinator.Config{Dir: t.TempDir(), Job: job}, 2, walk).events {
		if e.Kind != coordinator.Waiting {
			kinds = append(kinds, e.Kind)
		}
	}
	assert.Equal(t, []coordinator.EventKind{"listening", "worker_joined", "worker_joined", "step", "step", "checkpoint", "done"}, kinds)
}

func TestAFinishedRunGivesItsResultWithoutWorkers(t *testing.T) {
	config := coordinator.Config{Dir: t.TempDir(), Job: walkJob}
	first, again := serve(t, config, 1, walk), serve(t, config, 0, walk)
	require.NoError(t, errors.Join(first.err, again.err))
	assert.Equal(t, first.result, again.result)
}

func TestAProgramsErrorEndsTheRunAndItsWorkers(t *testing.T) {
	s := serve(t, coordinator.Config{Dir: t.TempDir(), Job: walkJob}, 2, func(replica.Spec) (replica.Program, error) {
		return replica.Program{Compute: func(c *replica.Context) error {
			if c.Step == 4 && c.ID == 4 {
				return errors.New("out of tea")
			}
			return nil
		}}, nil
	})
	assert.EqualError(t, s.err, "step 4: replica 4: out of tea")
	for _, err := range s.workers {
		assert.ErrorContains(t, err, "out of tea")
	}
}

func TestATakenAddressIsRefusedBeforeTheRunIsMade(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { assert.NoError(t, taken.Close()) }()
	dir := filepath.Join(t.TempDir(), "run")
	_, err = coordinator.Open(coordinator.Config{Dir: dir, Job: walkJob, Listen: taken.Addr().String()})
	assert.ErrorContains(t, err, taken.Addr().String())
	assert.NoDirExists(t, dir)
}

func TestAFailureIsStoredAndAStopIsNone(t *testing.T) {
	errTea := errors.New("out of tea")
	for cause, want := range map[error]string{errTea: "out of tea", context.Canceled: "", coordinator.ErrInterrupted: ""} {
		dir := t.TempDir()
		c, err := coordinator.Open(coordinator.Config{Dir: dir, Job: walkJob})
		require.NoError(t, err)
		ctx, stop := context.WithCancelCause(t.Context())
		if errors.Is(cause, coordinator.ErrInterrupted) {
			c.Interrupt()
		} else {
			stop(cause)
		}
		_, err = c.Run(ctx)
		stop(nil)
		require.ErrorIs(t, err, cause)
		run, err := runview.Open(t.Context(), dir)
		require.NoError(t, err)
		described, err := run.Describe(t.Context())
		require.NoError(t, errors.Join(err, run.Close()))
		assert.Equal(t, want, described.Status.Failure)
	}
}
