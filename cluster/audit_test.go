package cluster_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/tensor"
)

// meddling has a Compute that changes the state, and returns nothing that would show it.
func meddling(length int, meddle func(c *replica.Context, w []float64)) replica.Factory {
	return func(replica.Spec) (replica.Program, error) {
		w := make([]float64, length)
		state, err := tensor.FromSlice(w)
		compute := func(c *replica.Context) error {
			meddle(c, w)
			return nil
		}
		return replica.Program{State: replica.Tensors{"bias": tensor.Scalar(1.0), "w": state}, Compute: compute}, err
	}
}

func TestTheAuditFindsAComputeThatChangesState(t *testing.T) {
	t.Parallel()
	always := func(_ *replica.Context, w []float64) { w[0] += 1e-9 }
	from := func(step int64) func(*replica.Context, []float64) {
		return func(c *replica.Context, w []float64) {
			if c.Step >= step && c.ID == 5 {
				w[len(w)-1] = float64(c.Step)
			}
		}
	}
	for _, c := range []struct {
		length int
		meddle func(*replica.Context, []float64)
		step   int
	}{{3, always, 1}, {1 << 20, always, 1}, {3, from(7), 7}, {5000, from(6), 7}} {
		for _, workers := range []int{1, 2, 3} {
			_, err := cluster.Run(t.Context(), cluster.Config{Workers: workers, Steps: 10}, meddling(c.length, c.meddle))
			assert.ErrorContains(t, err, fmt.Sprintf(`step %d: the audit found that Compute changed "w" in State`, c.step))
		}
	}
	_, err := cluster.Run(t.Context(), cluster.Config{Steps: 10, Job: store.Job{SkipAudit: true}}, meddling(3, always))
	assert.NoError(t, err)
}

func TestTheAuditFindsAProgramThatReadsTheClock(t *testing.T) {
	t.Parallel()
	start := time.Now()
	var calls atomic.Int64 // some clocks are coarse
	for _, workers := range []int{1, 3} {
		dir := t.TempDir()
		_, err := cluster.Run(t.Context(), cluster.Config{Workers: workers, Steps: 5, Dir: dir}, flawed(short, func(c *replica.Context) error {
			c.Sum("now", tensor.Scalar(int64(time.Since(start))+calls.Add(1)))
			return nil
		}))
		assert.ErrorContains(t, err, `step 1: the audit found that replica 0 gave different bits in Sum "now"`)
		assert.ErrorContains(t, err, "worker-")
		run, err := store.Read(dir)
		require.NoError(t, err)
		stored, err := run.Describe()
		require.NoError(t, err)
		assert.Empty(t, stored.Checkpoints)
	}
}

func TestTheAuditFindsStatesThatDrift(t *testing.T) {
	t.Parallel()
	var built atomic.Int64
	_, err := cluster.Run(t.Context(), cluster.Config{Workers: 2, Steps: 5}, func(replica.Spec) (replica.Program, error) {
		own, count := tensor.Scalar(built.Add(1)), tensor.Scalar(int64(0))
		return replica.Program{
			State:   replica.Tensors{"count": count},
			Compute: func(*replica.Context) error { return nil },
			Apply:   func(*replica.Context, replica.Tensors) error { return tensor.AddInto(count, count, own) },
		}, nil
	})
	assert.Regexp(t, `step 5: the audit found that worker-\d and worker-\d hold different bits in "count"`, err)
}
