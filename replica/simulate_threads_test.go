package replica_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

// drifting has sums whose order shows, two rounds a step, and an Apply that spoils its total.
func drifting(replica.Spec) (replica.Program, error) {
	x := tensor.Scalar(1.0)
	state, err := tensor.Data[float64](x)
	return replica.Program{
		State: replica.Tensors{"x": x},
		Compute: func(c *replica.Context) error {
			c.Sum("x", tensor.Scalar(state[0]/float64(3*c.ID+7)))
			return nil
		},
		Apply: func(c *replica.Context, total replica.Tensors) error {
			sum, err := tensor.Data[float64](total["x"])
			state[0], sum[0] = state[0]+sum[0], 0
			if c.Round == 0 {
				c.NextRound()
			} else {
				c.Summary.Scalar("x", state[0])
			}
			return err
		},
	}, err
}

var driftingJob = store.Job{Replicas: 11, Steps: 5}

func TestASimulationGivesTheSameBitsOnAnyNumberOfThreads(t *testing.T) {
	want, err := replica.Simulate(t.Context(), replica.Simulation{Job: driftingJob}, drifting)
	require.NoError(t, err)
	require.Equal(t, map[string]float64{"x": want.Points[4].Value.Scalar()}, want.Metrics)
	for _, threads := range []int{2, 3, 7, 16} {
		got, err := replica.Simulate(t.Context(), replica.Simulation{Job: driftingJob, Threads: threads}, drifting)
		require.NoError(t, err)
		assert.Equal(t, want.Points, got.Points, "%d threads", threads)
		assert.Equal(t, want.State["x"].Bytes(), got.State["x"].Bytes())
	}
}

func TestASimulationStopsAtAStepAndGoesOnFromItsState(t *testing.T) {
	want, err := replica.Simulate(t.Context(), replica.Simulation{Job: driftingJob}, drifting)
	require.NoError(t, err)

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var third store.Checkpoint
	_, err = replica.Simulate(ctx, replica.Simulation{Job: driftingJob, OnStep: func(step int64, points []summary.Point, state replica.Tensors) error {
		assert.Equal(t, want.Points[step-1:step], points)
		if third = (store.Checkpoint{Step: step, State: state}); step == 3 {
			stop()
		}
		return nil
	}}, drifting)
	require.ErrorIs(t, err, context.Canceled)

	rest, err := replica.Simulate(t.Context(), replica.Simulation{Job: driftingJob, From: third, Threads: 2}, drifting)
	require.NoError(t, err)
	assert.Equal(t, want.Points[3:], rest.Points)
}
