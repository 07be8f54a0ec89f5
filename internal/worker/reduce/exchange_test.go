package reduce_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/tensor"
)

// exchangeAll delivers the shares of an exchange in a random order, and returns each owner's total.
func exchangeAll(random *rand.Rand, replicas, owners int, partials map[tree.Range]reduce.Partial) ([]map[string]tensor.Tensor, error) {
	sides := make([]*reduce.Exchange, owners)
	var mail []func() error
	for self := range sides {
		x, err := reduce.NewExchange(replicas, owners, self, &pool.Buffers{})
		if err != nil {
			return nil, err
		}
		sides[self] = x
		for _, nodes := range tree.Deal(replicas, []tree.Range{tree.Root(replicas)}, owners) {
			for _, node := range nodes {
				mail = append(mail, func() error {
					share, err := x.ShareOf(partials[node], self)
					if err != nil {
						return err
					}
					ours, complete, err := x.AddShare(node, share)
					for other := range sides {
						if complete && other != self {
							ours.Lease.Retain()
							mail = append(mail, func() error { return sides[other].AddSlices(self, ours) })
						}
					}
					return err
				})
			}
		}
	}
	for len(mail) > 0 {
		i := random.IntN(len(mail))
		deliver := mail[i]
		mail = append(mail[:i], mail[i+1:]...)
		if err := deliver(); err != nil {
			return nil, err
		}
	}
	var totals []map[string]tensor.Tensor
	for _, x := range sides {
		total, err := x.Total()
		if err != nil || !x.Complete() {
			return nil, err
		}
		totals = append(totals, total)
	}
	return totals, nil
}

// dealt has fill make the partial of each node that the owners host.
func dealt(replicas, owners int, fill func(tree.Range, reduce.Partial)) map[tree.Range]reduce.Partial {
	partials := map[tree.Range]reduce.Partial{}
	for _, nodes := range tree.Deal(replicas, []tree.Range{tree.Root(replicas)}, owners) {
		for _, node := range nodes {
			partials[node] = reduce.New(&pool.Buffers{})
			fill(node, partials[node])
		}
	}
	return partials
}

func TestADirectExchangeGivesEveryOwnerTheCoordinatorsTotal(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		replicas := 1 + random.IntN(20)
		owners := 1 + random.IntN(replicas)
		noise := func(dims ...int) tensor.Tensor {
			values, err := tensor.Uniform(random, tensor.Float32, dims...)
			require.NoError(t, err)
			return values
		}
		partials := dealt(replicas, owners, func(node tree.Range, p reduce.Partial) {
			for _, result := range []struct {
				op   reduce.Op
				name string
				dims []int
			}{
				{reduce.Sum, "large", []int{7, 1001}}, {reduce.Sum, "scalar", nil}, {reduce.Sum, "empty", []int{0, 3}},
				{reduce.Min, "least", []int{2049}}, {reduce.Max, "most", []int{5}}, {reduce.Concat, "rows", []int{random.IntN(3), 2}},
			} {
				if random.IntN(4) > 0 {
					require.NoError(t, p.Add(result.op, result.name, node.From, noise(result.dims...)))
				}
			}
		})
		totals, err := exchangeAll(random, replicas, owners, partials)
		require.NoError(t, err, "seed %d", seed)
		require.Len(t, totals, owners, "seed %d", seed)

		// This comes second, so it also shows that the exchange left the partials as they were.
		root, err := reduce.Cover(partials, tree.Root(replicas))
		require.NoError(t, err)
		want, err := root.Total(replicas)
		require.NoError(t, err)
		for _, total := range totals {
			require.Len(t, total, len(want), "seed %d", seed)
			for name, tensor := range want {
				require.Equal(t, tensor.Dims(), total[name].Dims(), "seed %d: %s", seed, name)
				require.Equal(t, string(tensor.Bytes()), string(total[name].Bytes()), "seed %d: %s", seed, name)
			}
		}
	}
}

func TestADirectExchangeRefusesWhatTheCoordinatorWould(t *testing.T) {
	zeros := func(d tensor.DType, dims ...int) tensor.Tensor {
		z, err := tensor.Zeros(d, dims...)
		require.NoError(t, err)
		return z
	}
	for name, pair := range map[string][2]tensor.Tensor{
		"other shapes":  {zeros(tensor.Float32, 2, 3000), zeros(tensor.Float32, 3000, 2)},
		"other lengths": {zeros(tensor.Float32, 1), zeros(tensor.Float32, 5000)},
		"other dtypes":  {zeros(tensor.Float32, 4), zeros(tensor.Int32, 4)},
		"an overflow":   {tensor.Scalar(math.MaxFloat64), tensor.Scalar(math.MaxFloat64)},
	} {
		_, err := exchangeAll(rand.New(rand.NewPCG(1, 2)), 2, 2, dealt(2, 2, func(node tree.Range, p reduce.Partial) {
			require.NoError(t, p.Add(reduce.Sum, "x", node.From, pair[node.From]))
		}))
		assert.Error(t, err, name)
	}
}
