package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

// requireNoStepLost checks that each leader goes on from the step that its predecessor had reached, or from the next.
// After a takeover, the only worker that has come so far may be one that has just joined again, and lacks the summaries before.
func requireNoStepLost(t *testing.T, events history, takeovers int) {
	t.Helper()
	require.Len(t, events.of(coordinator.Resumed), takeovers)
	var step, repeats int64
	for _, e := range events {
		switch e.Kind {
		case coordinator.Resumed:
			require.Contains(t, []int64{step - repeats, step, step + 1}, e.Step)
			step, repeats = e.Step, 1
		case coordinator.Step:
			step++
			require.Equal(t, step, e.Step)
		}
	}
	require.Len(t, events.of(coordinator.Done), 1)
}

func TestAStandbyTakesOverWithoutLosingAStep(t *testing.T) {
	eachLength(t, func(t *testing.T, length int) {
		for _, c := range []struct {
			workers       int
			added, killed int64
		}{{1, 0, 1}, {3, 4, 7}, {2, 0, 12}} {
			faults := []cluster.Fault{cluster.AddStandby(c.added), cluster.KillLeader(c.killed)}
			requireNoStepLost(t, survive(t, cluster.Config{Workers: c.workers, Faults: faults}, length), 1)
		}
	})
}

func TestAWorkerMayDieWithTheLeader(t *testing.T) {
	eachLength(t, func(t *testing.T, length int) {
		faults := []cluster.Fault{cluster.AddStandby(0), cluster.RemoveHost(0, 6), cluster.KillLeader(6)}
		requireNoStepLost(t, survive(t, cluster.Config{Workers: 3, Faults: faults}, length), 1)
	})
}

func TestStandbysTakeOverOneAfterAnother(t *testing.T) {
	t.Parallel()
	events := survive(t, cluster.Config{Workers: 2, Faults: []cluster.Fault{
		cluster.AddStandby(0), cluster.AddStandby(0), cluster.KillLeader(2), cluster.AddStandby(4), cluster.KillLeader(6), cluster.KillLeader(9),
	}}, long)
	requireNoStepLost(t, events, 3)
}

func TestAnOldLeaderComesBackAsAStandby(t *testing.T) {
	t.Parallel()
	for _, fault := range []cluster.Fault{cluster.FreezeLeader(3, 6), cluster.RestartCoordinator(3)} {
		t.Run(fault.String(), func(t *testing.T) {
			t.Parallel()
			config := cluster.Config{Workers: 2, Dir: t.TempDir(), Faults: []cluster.Fault{cluster.AddStandby(0), fault, cluster.KillLeader(9)}}
			events := survive(t, config, long)
			requireNoStepLost(t, events, 2)
			assert.Empty(t, events.of(coordinator.WorkerLeft))
			assert.Len(t, events.of(coordinator.Standby), 2)
			run, err := runview.Open(t.Context(), config.Dir)
			require.NoError(t, err)
			described, err := run.Describe(t.Context())
			require.NoError(t, err)
			assert.NotNil(t, described.Result, "the first coordinator's folder has the end of the run")
			require.NoError(t, run.Close())
		})
	}
}

func TestADeadStandbyHoldsNothingUp(t *testing.T) {
	t.Parallel()
	events := survive(t, cluster.Config{Faults: []cluster.Fault{cluster.AddStandby(1), cluster.KillStandby(5)}}, short)
	requireNoStepLost(t, events, 0)
	assert.Len(t, events.of(coordinator.StandbyJoined), 1)
}

func TestALeadersFaultNeedsAStandby(t *testing.T) {
	t.Parallel()
	_, err := cluster.Run(t.Context(), cluster.Config{Steps: 3, Faults: []cluster.Fault{cluster.KillLeader(1), cluster.FreezeLeader(2, 3)}}, walk(short))
	assert.ErrorContains(t, err, "never happened: [KillLeader(1) FreezeLeader(2, 3)]")
}

func TestOutputsComeOnceThoughTheLeaderIsLost(t *testing.T) {
	t.Parallel()
	var steps []int64
	var events history
	_, err := cluster.Run(t.Context(), cluster.Config{
		Replicas: 1, Steps: 6, Faults: []cluster.Fault{cluster.AddStandby(0), cluster.KillLeader(3)}, OnEvent: events.add,
		OnOutput: func(o coordinator.Output) error {
			steps = append(steps, o.Step)
			return nil
		},
	}, func(replica.Spec) (replica.Program, error) {
		return replica.Program{Compute: func(c *replica.Context) error {
			x, err := tensor.Zeros(tensor.Float32, 1)
			c.Output("x", x)
			return err
		}}, nil
	})
	require.NoError(t, err)
	assert.Equal(t, []int64{1, 2, 3, 4, 5, 6}, steps)
	assert.Zero(t, events.of(coordinator.Resumed)[0].Step)
}

// tally has every replica add to a large summary, and stops the run at step 8.
func tally(replica.Spec) (replica.Program, error) {
	counts := make([]float32, 10_000)
	shared, err := tensor.FromSlice(counts)
	return replica.Program{
		Compute: func(c *replica.Context) error {
			counts[0] = float32(c.Rand().Float64())
			c.Summary.Tensor("counts", shared, summary.Sum())
			c.Summary.Scalar("draw", float64(counts[0]), summary.Sum())
			return nil
		},
		Apply: func(c *replica.Context, _ replica.Tensors) error {
			if c.Step == 8 {
				c.Stop()
			}
			return nil
		},
	}, err
}

func TestATakeoverKeepsAllReplicasSummariesAndTheResult(t *testing.T) {
	t.Parallel()
	config := cluster.Config{Replicas: 8, Steps: 100}
	calm, err := cluster.Run(t.Context(), config, tally)
	require.NoError(t, err)
	require.True(t, calm.Stopped)
	require.NotEmpty(t, calm.Metrics)

	var events history
	config.Workers, config.OnEvent = 8, events.add // so many that only some keep a journal
	config.Faults = []cluster.Fault{cluster.AddStandby(0), cluster.AddStandby(0), cluster.KillLeader(4), cluster.KillLeader(8)}
	rough, err := cluster.Run(t.Context(), config, tally)
	require.NoError(t, err)
	// The worker whose report ended a step may be one without a journal, and the others may have yet to apply that step.
	resumed := events.of(coordinator.Resumed)
	require.Len(t, resumed, 2)
	assert.InDelta(t, 4, resumed[0].Step, 1)
	assert.InDelta(t, 8, resumed[1].Step, 1)
	calm.SamplesPerSecond, rough.SamplesPerSecond = 0, 0
	assert.Equal(t, calm.Result, rough.Result)
	assert.Equal(t, calm.Points, rough.Points)
}

func TestCallbacksRunOnTheCallersGoroutine(t *testing.T) {
	t.Parallel()
	assert.PanicsWithValue(t, "from OnEvent", func() {
		_, _ = cluster.Run(t.Context(), cluster.Config{Steps: 3, Faults: []cluster.Fault{cluster.AddStandby(0)}, OnEvent: func(e coordinator.Event) {
			if e.Kind == coordinator.Standby {
				panic("from OnEvent")
			}
		}}, walk(short))
	})
}

func TestAStandbyThatStartsAsItsLeaderEndsFindsTheNext(t *testing.T) {
	t.Parallel()
	for _, faults := range [][]cluster.Fault{
		{cluster.AddStandby(2), cluster.RestoreCheckpoint(2)}, {cluster.RestartCoordinator(2), cluster.AddStandby(2)},
	} {
		events := survive(t, cluster.Config{Faults: append(faults, cluster.KillLeader(8))}, short)
		assert.Len(t, events.of(coordinator.Listening), 3)
	}
}
