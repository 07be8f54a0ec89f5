package cluster_test

import (
	"bytes"
	"cmp"
	"log/slog"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/tensor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// assorted returns tensors of every operation and of awkward sizes, each from only some replicas.
// Its state takes in every byte of every total, and is large, so that the first round is an all-reduce too.
func assorted(replica.Spec) (replica.Program, error) {
	state, err := tensor.Zeros(tensor.Uint8, 300_000)
	return replica.Program{
		State: replica.Tensors{"state": state},
		Compute: func(c *replica.Context) (err error) {
			random := rand.New(c.Rand())
			for _, result := range []struct {
				add   func(string, tensor.Tensor)
				name  string
				dtype tensor.DType
				dims  []int
			}{
				{c.Sum, "buckets", tensor.Float32, []int{7, 40_001}}, {c.Sum, "wide", tensor.Float64, []int{5003}},
				{c.Sum, "half", tensor.Float16, []int{33_333}}, {c.Sum, "scalar", tensor.Float64, nil}, {c.Sum, "empty", tensor.Float32, []int{0, 3}},
				{c.Min, "least", tensor.Float32, []int{20_049}}, {c.Max, "most", tensor.Float32, []int{5}},
				{c.Concat, "rows", tensor.Float32, []int{random.IntN(3), 2}},
			} {
				if random.IntN(4) == 0 && c.ID != int(c.Step)%c.Replicas {
					continue
				}
				values, failed := tensor.Uniform(random, result.dtype, result.dims...)
				err = cmp.Or(err, failed)
				if result.add(result.name, values); random.IntN(2) == 0 {
					c.MarkFinal(result.name)
				}
			}
			return err
		},
		Apply: func(_ *replica.Context, total replica.Tensors) error {
			sums := state.Bytes()
			for _, t := range total {
				for i, b := range t.Bytes() {
					sums[i%len(sums)] += b
				}
			}
			return nil
		},
	}, err
}

func TestAnAllReduceGivesTheBitsOfOneWorker(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ workers, replicas int }{{2, 2}, {2, 7}, {3, 8}, {5, 13}} {
		var log bytes.Buffer
		logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		config := cluster.Config{Workers: c.workers, Replicas: c.replicas, Steps: 4, Logger: logger}
		got, err := cluster.Run(t.Context(), config, assorted)
		require.NoError(t, err)
		assertCalm(t, config, assorted, got)
		// A stall of the machine may cause a fallback, but no worker may find fault with a shard.
		assert.NotRegexp(t, `gave up an all-reduce" reason="worker-\d: [^c]`, log.String())
		assert.Regexp(t, "finished an all-reduce|it has waited too long", log.String())
	}
}

func TestAnAllReduceRefusesWhatTheCoordinatorWould(t *testing.T) {
	t.Parallel()
	zeros := func(d tensor.DType, dims ...int) tensor.Tensor {
		z, err := tensor.Zeros(d, dims...)
		require.NoError(t, err)
		return z
	}
	for want, pair := range map[string][2]tensor.Tensor{
		`replica 1: Sum "x": float32 [30000 2] does not fit`: {zeros(tensor.Float32, 2, 30_000), zeros(tensor.Float32, 30_000, 2)},
		`replica 1: Sum "x": float32 [50000] does not fit`:   {zeros(tensor.Float32, 1), zeros(tensor.Float32, 50_000)},
		`replica 1: Sum "x": int32 [4] does not fit`:         {zeros(tensor.Float32, 4), zeros(tensor.Int32, 4)},
		`the Sum of "x" over all replicas is not finite`:     {tensor.Scalar(math.MaxFloat64), tensor.Scalar(math.MaxFloat64)},
		`replica 1: "x" is not finite`:                       {tensor.Scalar(1.0), tensor.Scalar(math.NaN())},
	} {
		state := zeros(tensor.Float32, long)
		_, err := cluster.Run(t.Context(), cluster.Config{Workers: 2, Replicas: 2, Job: store.Job{SkipAudit: true}}, func(replica.Spec) (replica.Program, error) {
			return replica.Program{State: replica.Tensors{"large": state}, Compute: func(c *replica.Context) error {
				c.Sum("x", pair[c.ID])
				return nil
			}}, nil
		})
		assert.ErrorContains(t, err, "step 1: "+want)
	}
}
