package reduce_test

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/tensor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func of[T tensor.Element](t *testing.T, data []T, dims ...int) tensor.Tensor {
	t.Helper()
	x, err := tensor.FromSlice(data, dims...)
	require.NoError(t, err)
	return x
}

func values[T tensor.Element](t *testing.T, x tensor.Tensor) []T {
	t.Helper()
	data, err := tensor.ToSlice[T](x)
	require.NoError(t, err)
	return data
}

// treeSum is the written order, with no code of package tree. A nil row takes no part.
func treeSum(rows [][]float32) []float32 {
	if len(rows) == 1 {
		return slices.Clone(rows[0])
	}
	split := 1
	for 2*split < len(rows) {
		split *= 2
	}
	left, right := treeSum(rows[:split]), treeSum(rows[split:])
	if left == nil {
		return right
	}
	for i := range right {
		left[i] += right[i]
	}
	return left
}

func randomDivision(r *rand.Rand, node tree.Range) []tree.Range {
	if node.Len() == 1 || r.IntN(3) == 0 {
		return []tree.Range{node}
	}
	left, right := node.Children()
	return append(randomDivision(r, left), randomDivision(r, right)...)
}

type partials = map[tree.Range]wire.Payload

// compute adds up a subtree as a worker does. Each replica's results come from fill.
func compute(buffers *pool.Buffers, node tree.Range, fill func(replica int, results *reduce.Results) error) (wire.Payload, error) {
	reducer := reduce.NewReducer(node, buffers, nil)
	var walk func(tree.Range) error
	walk = func(node tree.Range) error {
		if node.Len() == 1 {
			results := reducer.Results(node.From)
			defer results.FinishAll(nil)
			return fill(node.From, results)
		}
		left, right := node.Children()
		return cmp.Or(walk(left), walk(right), reducer.Close(nil, node))
	}
	err := walk(node)
	return reducer.Partial(), err
}

// totalOf computes all replicas as one node.
func totalOf(replicas int, fill func(replica int, results *reduce.Results) error) (map[string]tensor.Tensor, error) {
	root, err := compute(&pool.Buffers{}, tree.Root(replicas), fill)
	if err != nil {
		return nil, err
	}
	total, err := reduce.AddPartials(replicas, &pool.Buffers{}, partials{tree.Root(replicas): root})
	return total.Tensors, err
}

// returning has each replica return its row under every operation.
func returning(t *testing.T, rows [][]float32) func(int, *reduce.Results) error {
	return func(id int, results *reduce.Results) (err error) {
		for _, op := range []reduce.Op{reduce.Sum, reduce.Min, reduce.Max, reduce.Concat} {
			if rows[id] != nil {
				err = cmp.Or(err, results.Add(op, op.String(), of(t, rows[id])))
			}
		}
		return err
	}
}

func host(t *testing.T, buffers *pool.Buffers, rows [][]float32, node tree.Range) wire.Payload {
	t.Helper()
	partial, err := compute(buffers, node, returning(t, rows))
	require.NoError(t, err)
	return partial
}

func TestAnyDivisionGivesTheBitsOfTheTree(t *testing.T) {
	const width = 19
	var buffers pool.Buffers // shared, so that most partials get used memory
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		rows := make([][]float32, 1+r.IntN(33))
		splits, sure := []int64{0}, r.IntN(len(rows))
		for id := range rows {
			if id == sure || r.IntN(4) > 0 {
				for range width { // magnitudes far apart, so that order shows
					rows[id] = append(rows[id], float32(math.Ldexp(r.NormFloat64(), r.IntN(20))))
				}
			}
			splits = append(splits, splits[id]+int64(len(rows[id])))
		}
		least, most := slices.Clone(rows[sure]), slices.Clone(rows[sure])
		for _, row := range rows {
			for i, v := range row {
				least[i], most[i] = min(least[i], v), max(most[i], v)
			}
		}

		cover := partials{}
		for _, node := range randomDivision(r, tree.Root(len(rows))) {
			cover[node] = host(t, &buffers, rows, node)
		}
		sum, err := reduce.AddPartials(len(rows), &buffers, cover)
		require.NoError(t, err, "seed %d", seed)
		total := sum.Tensors
		for _, partial := range cover {
			partial.Lease.Release()
		}

		require.Equal(t, of(t, treeSum(rows)).Bytes(), total["Sum"].Bytes(), "seed %d", seed)
		require.Equal(t, least, values[float32](t, total["Min"]), "seed %d", seed)
		require.Equal(t, most, values[float32](t, total["Max"]), "seed %d", seed)
		require.Equal(t, slices.Concat(rows...), values[float32](t, total["Concat"]), "seed %d", seed)
		require.Equal(t, splits, values[int64](t, total["Concat/row_splits"]), "seed %d", seed)
		sum.Lease.Release()
	}
}

// roundedTreeSum is treeSum with each node rounded to the 8 significant bits of a bfloat16.
func roundedTreeSum(leaves []float32) float32 {
	sum := leaves[0]
	if len(leaves) > 1 {
		split := 1 << (bits.Len(uint(len(leaves)-1)) - 1)
		sum = roundedTreeSum(leaves[:split]) + roundedTreeSum(leaves[split:])
	}
	fraction, exponent := math.Frexp(float64(sum))
	return float32(math.Ldexp(math.RoundToEven(fraction*256), exponent-8))
}

func TestAnyDivisionRoundsABFloat16SumAtEveryNode(t *testing.T) {
	const width = 37
	var buffers pool.Buffers
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		rows, want := make([][]tensor.BF16, 1+r.IntN(33)), make([]tensor.BF16, width)
		for i := range want {
			leaves := make([]float32, len(rows))
			for id := range rows {
				leaves[id] = float32(r.NormFloat64())
				rows[id] = append(rows[id], tensor.NewBF16(leaves[id]))
			}
			want[i] = tensor.NewBF16(roundedTreeSum(leaves))
		}
		cover := partials{}
		for _, node := range randomDivision(r, tree.Root(len(rows))) {
			partial, err := compute(&buffers, node, func(id int, results *reduce.Results) error {
				return results.Add(reduce.Sum, "x", of(t, rows[id]))
			})
			require.NoError(t, err)
			cover[node] = partial
		}
		sum, err := reduce.AddPartials(len(rows), &buffers, cover)
		require.NoError(t, err)
		require.Equal(t, want, values[tensor.BF16](t, sum.Tensors["x"]), "seed %d", seed)
	}
}

func TestLanesGiveTheBitsOfTheTreeInWhateverOrderTheyFinish(t *testing.T) {
	var buffers pool.Buffers
	for seed := range uint64(100) {
		r, rows := rand.New(rand.NewPCG(seed, 0)), make([][]float32, 8)
		for id := range rows {
			if id == 5 || seed%2 == 0 || r.IntN(2) == 0 {
				rows[id] = []float32{float32(math.Ldexp(r.NormFloat64(), r.IntN(20)))}
			}
		}
		reducer := reduce.NewReducer(tree.Root(8), &buffers, nil)
		var lanes sync.WaitGroup
		for _, id := range r.Perm(8) {
			lanes.Go(func() {
				results := reducer.Results(id)
				assert.NoError(t, returning(t, rows)(id, results))
				results.Finish(nil, "Sum")
				results.FinishAll(nil)
			})
		}
		lanes.Wait()
		for _, node := range [][2]int{{0, 2}, {2, 4}, {4, 6}, {6, 8}, {0, 4}, {4, 8}, {0, 8}} {
			require.NoError(t, reducer.Close(nil, tree.Range{From: node[0], To: node[1]}))
		}
		partial := reducer.Partial()
		require.Equal(t, treeSum(rows), values[float32](t, partial.Tensors["+Sum"]), "seed %d", seed)
		require.Equal(t, slices.Concat(rows...), values[float32](t, partial.Tensors[",Concat"]), "seed %d", seed)
		partial.Lease.Release()
	}
}

func TestASumIsFinalOnceItsLastReplicaSaysSo(t *testing.T) {
	var final []string
	reducer := reduce.NewReducer(tree.Root(4), &pool.Buffers{}, func(key string, _ reduce.Term) { final = append(final, key) })
	for id := range 4 {
		results := reducer.Results(id)
		require.NoError(t, results.Add(reduce.Sum, "early", tensor.Scalar(1.0)))
		require.NoError(t, results.Add(reduce.Sum, "late", tensor.Scalar(1.0)))
		assert.Empty(t, final)
		if results.Finish(nil, "early"); id == 3 {
			assert.Equal(t, []string{"+early"}, final)
		}
		results.FinishAll(nil)
	}
	assert.Equal(t, []string{"+early", "+late"}, final)
}

func TestAbsentReplicaIsNotAZero(t *testing.T) {
	negativeZero := []float32{float32(math.Copysign(0, -1))}
	total, err := totalOf(4, returning(t, [][]float32{nil, nil, negativeZero, nil}))
	require.NoError(t, err)
	assert.Equal(t, of(t, negativeZero).Bytes(), total["Sum"].Bytes())
}

func TestAddCopiesViewsAndLeavesThemAlone(t *testing.T) {
	data := []int32{1, 2, 3, 4, 5, 6}
	view, err := of(t, data, 2, 3).Transpose()
	require.NoError(t, err)
	total, err := totalOf(2, func(_ int, results *reduce.Results) error {
		return cmp.Or(results.Add(reduce.Sum, "sum", view), results.Add(reduce.Concat, "rows", view))
	})
	require.NoError(t, err)
	assert.Equal(t, []int32{2, 8, 4, 10, 6, 12}, values[int32](t, total["sum"]))
	assert.Equal(t, []int32{1, 4, 2, 5, 3, 6, 1, 4, 2, 5, 3, 6}, values[int32](t, total["rows"]))
	assert.Equal(t, []int{6, 2}, total["rows"].Dims())
	assert.Equal(t, []int32{1, 2, 3, 4, 5, 6}, data)
}

func TestBoolsFitInUsedMemory(t *testing.T) {
	var buffers pool.Buffers
	used := buffers.Lease()
	copy(used.Bytes(2), "xx")
	used.Release()

	partial, err := compute(&buffers, tree.Root(1), func(_ int, results *reduce.Results) error {
		return results.Add(reduce.Concat, "mask", of(t, []bool{true, false}))
	})
	require.NoError(t, err)
	assert.Equal(t, []bool{true, false}, values[bool](t, partial.Tensors[",mask"]))
}

func TestRowSplitsCountAllRowsOfAReplica(t *testing.T) {
	total, err := totalOf(3, func(id int, results *reduce.Results) error {
		if id == 2 {
			return nil
		}
		return results.Add(reduce.Concat, "ids", of(t, make([]int64, 3*id), 3*id))
	})
	require.NoError(t, err)
	assert.Equal(t, []int64{0, 0, 3, 3}, values[int64](t, total["ids/row_splits"]))
}

func TestARightLeafAccumulatesIntoItsSibling(t *testing.T) {
	accumulate := func(length int) (map[string]tensor.Tensor, error) {
		return totalOf(2, func(id int, results *reduce.Results) error {
			if id == 0 {
				return results.Add(reduce.Sum, "g", of(t, []float32{1, 2}))
			}
			acc, add, err := results.Accumulator(reduce.Sum, "g", tensor.Float32, []int{length})
			if err != nil {
				return err
			}
			assert.True(t, add)
			return tensor.AddInto(acc, acc, of(t, []float32{10, 20}))
		})
	}
	total, err := accumulate(2)
	require.NoError(t, err)
	assert.Equal(t, []float32{11, 22}, values[float32](t, total["g"]))

	_, err = accumulate(3)
	assert.EqualError(t, err, `Sum "g": float32 [3] does not fit the float32 [2] of earlier replicas`)
}

func TestResultsThatCannotCombineAreNamed(t *testing.T) {
	pair, huge := of(t, []float32{1, 2}), of(t, []float32{math.MaxFloat32})
	type result struct {
		op   reduce.Op
		name string
		t    tensor.Tensor
	}
	for want, replicas := range map[string][]result{
		`Sum "x": float32 [1] does not fit the float32 [2]`:      {{reduce.Sum, "x", pair}, {reduce.Sum, "x", huge}},
		`replicas 2-3: Sum "x": float32 [1] does not fit`:        {{reduce.Sum, "x", pair}, {reduce.Sum, "x", pair}, {reduce.Sum, "x", huge}, {reduce.Sum, "y", huge}},
		`Max "x": int32 [2] does not fit the float32 [2]`:        {{reduce.Max, "x", pair}, {reduce.Max, "x", of(t, []int32{1, 2})}},
		`Concat "x": float32 [1 2] does not fit the float32 [2]`: {{reduce.Concat, "x", pair}, {reduce.Concat, "x", of(t, []float32{1, 2}, 1, 2)}},
		`Concat "x": a scalar has no rows`:                       {{reduce.Concat, "x", tensor.Scalar[float32](1)}},
		`needs a name and a tensor`:                              {{reduce.Sum, "x", tensor.Tensor{}}},
		`"x" by Min and in another way too`:                      {{reduce.Sum, "x", pair}, {reduce.Min, "x", pair}},
		`"x/row_splits" by Sum and in another way too`:           {{reduce.Concat, "x", pair}, {reduce.Sum, "x/row_splits", pair}},
		`the Sum of "x" over all replicas is not finite`:         {{reduce.Sum, "x", huge}, {reduce.Sum, "x", huge}},
	} {
		_, err := totalOf(len(replicas), func(id int, results *reduce.Results) error {
			return results.Add(replicas[id].op, replicas[id].name, replicas[id].t)
		})
		assert.ErrorContains(t, err, want)
	}
}

func TestNotFiniteSparesWhatOthersCanMend(t *testing.T) {
	infinite := of(t, []float64{math.Inf(1)})
	_, found := reduce.NotFinite(map[string]tensor.Tensor{"<a": infinite})
	assert.False(t, found)

	name, found := reduce.NotFinite(map[string]tensor.Tensor{"<a": infinite, "+c": infinite, ",b": infinite})
	assert.True(t, found)
	assert.Equal(t, "b", name)
}

func TestLimits(t *testing.T) {
	assert.NoError(t, reduce.CheckName(strings.Repeat("n", protocol.MaxNameLength)))
	for _, name := range []string{"", "\xff", strings.Repeat("n", protocol.MaxNameLength+1)} {
		assert.Error(t, reduce.CheckName(name), "%q", name)
	}

	for extra, want := range []error{nil, reduce.ErrTooManyTensors} {
		_, err := totalOf(2, func(id int, results *reduce.Results) (err error) {
			for i := range protocol.MaxTensors {
				err = cmp.Or(err, results.Add(reduce.Sum, fmt.Sprint(i+id*extra), tensor.Scalar[float32](1)))
			}
			return err
		})
		assert.ErrorIs(t, err, want)
	}
}
