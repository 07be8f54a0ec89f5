package coordinator_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/testing/testbed"
	"github.com/lockstep/lockstep/replica"
)

func work(t *testing.T, address string) <-chan error {
	ended := make(chan error, 1)
	go func() {
		ended <- replica.Work(t.Context(), replica.WorkerConfig{Join: []string{address}, Threads: 1, Patience: time.Minute}, walk)
	}()
	return ended
}

func TestWorkersHearOfTheEndFromACoordinatorThatRestartsAfterIt(t *testing.T) {
	config := coordinator.Config{Dir: t.TempDir(), Job: walkJob, MinWorkers: 2}
	config.Job.CheckpointEvery = time.Hour
	// The first coordinator stops between its last checkpoint and its farewell, and leaves by a panic, as no error could be in time.
	errKilled := errors.New("killed")
	config.OnEvent = func(e coordinator.Event) {
		if e.Kind == coordinator.Checkpoint {
			panic(errKilled)
		}
	}
	first, err := coordinator.Open(config)
	require.NoError(t, err)
	workers := []<-chan error{work(t, first.Address()), work(t, first.Address())}
	require.PanicsWithValue(t, errKilled, func() { _, _ = first.Run(context.Background()) })
	require.NoError(t, first.Release())

	require.NoError(t, serve(t, config, 0, walk).err)
	for _, ended := range workers {
		assert.NoError(t, <-ended)
	}
}

func TestWorkersThatAreStartedForAFinishedRunEnd(t *testing.T) {
	config := coordinator.Config{Dir: t.TempDir(), Job: walkJob}
	require.NoError(t, serve(t, config, 1, walk).err)
	config.Listen = testbed.FreeAddress(t)
	ended := work(t, config.Listen)
	// It listens for a second, which a busy machine may sleep through.
	for {
		require.NoError(t, serve(t, config, 0, walk).err)
		select {
		case err := <-ended:
			require.NoError(t, err)
			return
		default:
		}
	}
}
