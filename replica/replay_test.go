package replica_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/replica"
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

func TestAReplayGivesTheSimulatedBitsOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	spec := replica.Spec{Replicas: 11, Steps: 5}
	want, err := replica.Simulate(drifting, spec)
	require.NoError(t, err)
	for _, cores := range []int{1, 2, 3, 7, 16} {
		runtime.GOMAXPROCS(cores)
		replay, err := replica.NewReplay(drifting, spec, nil)
		require.NoError(t, err)
		var got []summary.Point
		for !replay.Over() {
			points, err := replay.Step()
			require.NoError(t, err)
			got = append(got, points...)
		}
		assert.Equal(t, want.Points, got, "%d cores", cores)
		assert.Equal(t, want.State["x"].Bytes(), replay.State()["x"].Bytes())
		_, err = replay.Step()
		require.ErrorContains(t, err, "ends the run at step 5")
		replay.Close()
	}
}
