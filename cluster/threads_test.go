package cluster_test

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
)

// forking multiplies a state that every step changes, in sums whose order shows, and counts its forks.
func forking(forks *atomic.Int32, failing int) replica.Factory {
	return func(replica.Spec) (replica.Program, error) {
		const side = 48
		w, err := tensor.Zeros(tensor.Float32, side, side)
		newCompute := func() func(*replica.Context) error {
			noise := make([]float32, side*side)
			return func(c *replica.Context) error {
				for i := range noise {
					noise[i] = float32(c.Rand().Float64()-0.5) / side
				}
				x, err := tensor.FromSlice(noise, side, side)
				if err != nil || c.ID == failing {
					return errors.Join(err, errors.New("no luck"))
				}
				y, err := c.Engine.MatMul(x, w, tensor.TransposeB)
				c.Summary.Scalar("first", float64(noise[0]))
				c.Sum("x", x)
				c.Sum("y", y)
				return err
			}
		}
		return replica.Program{
			State: replica.Tensors{"w": w}, Compute: newCompute(),
			Fork: func() func(*replica.Context) error {
				forks.Add(1)
				return newCompute()
			},
			Apply: func(_ *replica.Context, total replica.Tensors) error {
				return errors.Join(tensor.AddInto(w, w, total["x"]), tensor.AddInto(w, w, total["y"]))
			},
		}, err
	}
}

func TestReplicasSideBySideGiveTheBitsOfOneAtATime(t *testing.T) {
	for _, c := range []struct{ replicas, threads, forks int }{{8, 1, 0}, {8, 3, 0}, {8, 2, 2}, {8, 6, 2}, {8, 16, 8}, {14, 4, 4 + 2}, {1, 2, 0}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			var forks atomic.Int32
			config := cluster.Config{Workers: 1, Threads: c.threads, Replicas: c.replicas, Steps: 4}
			got, err := cluster.Run(t.Context(), config, forking(&forks, -1))
			require.NoError(t, err)
			assert.EqualValues(t, c.forks, forks.Load())
			assertCalm(t, config, forking(&forks, -1), got)
		})
	}
}

func TestFaultsStrikeInLanes(t *testing.T) {
	var forks atomic.Int32
	config := cluster.Config{Workers: 1, Threads: 2, Replicas: 8, Steps: 6, Faults: []cluster.Fault{cluster.KillHost(5, 2), cluster.KillHostInApply(0, 4)}}
	got, err := cluster.Run(t.Context(), config, forking(&forks, -1))
	require.NoError(t, err)
	assertCalm(t, config, forking(&forks, -1), got)
}

func TestAFailureOnAnotherThreadNamesItsReplica(t *testing.T) {
	_, err := cluster.Run(t.Context(), cluster.Config{Workers: 1, Threads: 4, Replicas: 8, Steps: 2}, forking(new(atomic.Int32), 6))
	require.ErrorContains(t, err, "step 1: replica 6: no luck")
}
