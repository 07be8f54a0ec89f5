package reduce_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/compute/pool"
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

// host adds up a subtree as a worker does: a leaf on the right goes straight into its sibling.
func host(t *testing.T, buffers *pool.Buffers, rows [][]float32, node tree.Range) reduce.Partial {
	add := func(p reduce.Partial, id int) reduce.Partial {
		if rows[id] != nil {
			for _, op := range []reduce.Op{reduce.Sum, reduce.Min, reduce.Max, reduce.Concat} {
				require.NoError(t, p.Add(op, op.String(), id, of(t, rows[id])))
			}
		}
		return p
	}
	if node.Len() == 1 {
		return add(reduce.New(buffers), node.From)
	}
	left, right := node.Children()
	p := host(t, buffers, rows, left)
	if right.Len() == 1 {
		return add(p, right.From)
	}
	require.NoError(t, p.Merge(host(t, buffers, rows, right)))
	return p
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

		partials := map[tree.Range]reduce.Partial{}
		for _, node := range randomDivision(r, tree.Root(len(rows))) {
			partials[node] = host(t, &buffers, rows, node)
		}
		root, err := reduce.Cover(partials, tree.Root(len(rows)))
		require.NoError(t, err, "seed %d", seed)
		total, err := root.Total(len(rows))
		require.NoError(t, err, "seed %d", seed)

		require.Empty(t, partials, "seed %d", seed)
		require.Equal(t, of(t, treeSum(rows)).Bytes(), total["Sum"].Bytes(), "seed %d", seed)
		require.Equal(t, least, values[float32](t, total["Min"]), "seed %d", seed)
		require.Equal(t, most, values[float32](t, total["Max"]), "seed %d", seed)
		require.Equal(t, slices.Concat(rows...), values[float32](t, total["Concat"]), "seed %d", seed)
		require.Equal(t, splits, values[int64](t, total["Concat/row_splits"]), "seed %d", seed)
		root.Lease.Release()
	}
}

func TestAbsentReplicaIsNotAZero(t *testing.T) {
	negativeZero := []float32{float32(math.Copysign(0, -1))}
	total, err := host(t, &pool.Buffers{}, [][]float32{nil, nil, negativeZero, nil}, tree.Root(4)).Total(4)
	require.NoError(t, err)
	assert.Equal(t, of(t, negativeZero).Bytes(), total["Sum"].Bytes())
}

func TestAddCopiesViewsAndLeavesThemAlone(t *testing.T) {
	data := []int32{1, 2, 3, 4, 5, 6}
	view, err := of(t, data, 2, 3).Transpose()
	require.NoError(t, err)
	p := reduce.New(&pool.Buffers{})
	for id := range 2 {
		require.NoError(t, p.Add(reduce.Sum, "sum", id, view))
		require.NoError(t, p.Add(reduce.Concat, "rows", id, view))
	}
	total, err := p.Total(2)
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

	p := reduce.New(&buffers)
	require.NoError(t, p.Add(reduce.Concat, "mask", 0, of(t, []bool{true, false})))
	total, err := p.Total(1)
	require.NoError(t, err)
	assert.Equal(t, []bool{true, false}, values[bool](t, total["mask"]))
}

func TestRowSplitsCountAllRowsOfAReplica(t *testing.T) {
	p := reduce.New(&pool.Buffers{})
	require.NoError(t, p.Add(reduce.Concat, "ids", 0, of(t, []int64{}, 0)))
	require.NoError(t, p.Add(reduce.Concat, "ids", 1, of(t, []int64{7, 8})))
	require.NoError(t, p.Add(reduce.Concat, "ids", 1, of(t, []int64{9})))
	total, err := p.Total(3)
	require.NoError(t, err)
	assert.Equal(t, []int64{0, 0, 3, 3}, values[int64](t, total["ids/row_splits"]))
}

func TestAccumulatorIsTheSum(t *testing.T) {
	p := reduce.New(&pool.Buffers{})
	acc, holds, err := p.Accumulator("g", tensor.Float32, []int{2})
	require.NoError(t, err)
	assert.False(t, holds)
	require.NoError(t, tensor.Copy(acc, of(t, []float32{1, 2})))
	require.NoError(t, p.Add(reduce.Sum, "g", 1, of(t, []float32{10, 20})))

	acc, holds, err = p.Accumulator("g", tensor.Float32, []int{2})
	require.NoError(t, err)
	assert.True(t, holds)
	assert.Equal(t, []float32{11, 22}, values[float32](t, acc))

	_, _, err = p.Accumulator("g", tensor.Float32, []int{3})
	assert.EqualError(t, err, `Sum "g": float32 [3] does not fit the float32 [2] of earlier replicas`)
}

func TestResultsThatCannotCombineAreNamed(t *testing.T) {
	pair, huge := of(t, []float32{1, 2}), of(t, []float32{math.MaxFloat32})
	type result struct {
		op   reduce.Op
		name string
		t    tensor.Tensor
	}
	for want, results := range map[string][]result{
		`Sum "x": float32 [1] does not fit the float32 [2]`:      {{reduce.Sum, "x", pair}, {reduce.Sum, "x", huge}},
		`Max "x": int32 [2] does not fit the float32 [2]`:        {{reduce.Max, "x", pair}, {reduce.Max, "x", of(t, []int32{1, 2})}},
		`Concat "x": float32 [1 2] does not fit the float32 [2]`: {{reduce.Concat, "x", pair}, {reduce.Concat, "x", of(t, []float32{1, 2}, 1, 2)}},
		`Concat "x": a scalar has no rows`:                       {{reduce.Concat, "x", tensor.Scalar[float32](1)}},
		`needs a name and a tensor`:                              {{reduce.Sum, "x", tensor.Tensor{}}},
		`"x" by Min and in another way too`:                      {{reduce.Sum, "x", pair}, {reduce.Min, "x", pair}},
		`"x/row_splits" by Sum and in another way too`:           {{reduce.Concat, "x", pair}, {reduce.Sum, "x/row_splits", pair}},
		`the Sum of "x" over all replicas is not finite`:         {{reduce.Sum, "x", huge}, {reduce.Sum, "x", huge}},
	} {
		p := reduce.New(&pool.Buffers{})
		var err error
		for id, r := range results {
			require.NoError(t, err, want)
			err = p.Add(r.op, r.name, id, r.t)
		}
		if err == nil {
			_, err = p.Total(len(results))
		}
		assert.ErrorContains(t, err, want)
	}
}

func TestCoverNamesTheReplicasAtFault(t *testing.T) {
	rows := [][]float32{{1}, {1, 2}}
	leaf := func(id int) reduce.Partial { return host(t, &pool.Buffers{}, rows, tree.Leaf(id)) }
	_, err := reduce.Cover(map[tree.Range]reduce.Partial{tree.Leaf(0): leaf(0)}, tree.Root(2))
	assert.EqualError(t, err, "no partial covers replica 1")
	_, err = reduce.Cover(map[tree.Range]reduce.Partial{tree.Leaf(0): leaf(0), tree.Leaf(1): leaf(1)}, tree.Root(2))
	assert.ErrorContains(t, err, `replica 1: Sum "Sum": float32 [2] does not fit`)
}

func TestTotalRefusesRowsOfNoReplica(t *testing.T) {
	p := reduce.New(&pool.Buffers{})
	require.NoError(t, p.Add(reduce.Concat, "x", 4, of(t, []float32{1})))
	_, err := p.Total(4)
	assert.EqualError(t, err, `Concat "x": 1 rows from replica 4`)
}

func TestNotFiniteSparesWhatOthersCanMend(t *testing.T) {
	infinite := of(t, []float64{math.Inf(1)})
	p := reduce.New(&pool.Buffers{})
	require.NoError(t, p.Add(reduce.Min, "a", 0, infinite))
	_, found := p.NotFinite()
	assert.False(t, found)

	require.NoError(t, p.Add(reduce.Sum, "c", 0, infinite))
	require.NoError(t, p.Add(reduce.Concat, "b", 0, infinite))
	name, found := p.NotFinite()
	assert.True(t, found)
	assert.Equal(t, "b", name)
}

func TestLimits(t *testing.T) {
	assert.NoError(t, reduce.CheckName(strings.Repeat("n", reduce.MaxNameLength)))
	for _, name := range []string{"", "\xff", strings.Repeat("n", reduce.MaxNameLength+1)} {
		assert.Error(t, reduce.CheckName(name), "%q", name)
	}

	p, one := reduce.New(&pool.Buffers{}), tensor.Scalar[float32](1)
	for i := range reduce.MaxTensors {
		require.NoError(t, p.Add(reduce.Sum, fmt.Sprint(i), 0, one))
	}
	assert.NoError(t, p.Add(reduce.Sum, "0", 1, one))
	assert.ErrorContains(t, p.Add(reduce.Sum, "more", 1, one), "8192 tensors at most")
}
