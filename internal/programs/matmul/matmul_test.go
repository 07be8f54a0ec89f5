package matmul

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/programs/jobfile"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/internal/testing/compat"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func random(rng *rand.Rand, dtype tensor.DType, dims ...int) tensor.Tensor {
	values, scale := make([]complex128, product(dims)), 1.0
	if dtype == tensor.Int32 {
		scale = 1e5 // so that products wrap
	}
	for i := range values {
		values[i] = complex(scale*rng.NormFloat64(), rng.NormFloat64())
	}
	return must(tensor.Cast(must(tensor.FromSlice(values, dims...)), dtype))
}

func encoded(t tensor.Tensor) []byte {
	var file bytes.Buffer
	must(0, tensorio.WriteNPY(&file, t))
	return file.Bytes()
}

// run multiplies on a cluster, with a slab small enough for small arrays to take many steps.
func run(t *testing.T, job Job, slab int, config cluster.Config, a, b tensor.Tensor) (tensor.Tensor, cluster.Result) {
	t.Helper()
	dir, p := t.TempDir(), &job.Product
	p.A, p.B, p.Output = filepath.Join(dir, "a.npy"), filepath.Join(dir, "b.npy"), filepath.Join(dir, "c.npy")
	require.NoError(t, cmp.Or(os.WriteFile(p.A, encoded(a), 0o666), os.WriteFile(p.B, encoded(b), 0o666)))
	prepared, result, err := prepare(job, slab)
	require.NoError(t, err)
	require.NoError(t, result.Create())
	defer result.Discard()
	bytesAt := map[int64]int{}
	config.Job, config.OnOutput = prepared, func(o coordinator.Output) error {
		bytesAt[o.Step] += len(o.Tensor.Bytes())
		assert.LessOrEqual(t, bytesAt[o.Step], slab)
		return result.Add(o)
	}
	outcome, err := cluster.Run(t.Context(), config, Program)
	require.NoError(t, err)
	require.NoFileExists(t, p.Output)
	require.NoError(t, result.Commit())
	data := must(os.ReadFile(p.Output))
	return must(tensorio.ReadNPY(bytes.NewReader(data), int64(len(data)))), outcome
}

// written follows docs/matmul.md on whole tensors.
func written(job Job, a, b tensor.Tensor, options ...tensor.MatMulOption) tensor.Tensor {
	dtype, wide := a.DType(), a.DType()
	if job.Product.Reduce == concat {
		return must(tensor.MatMul(a, b, options...))
	}
	if dtype.Size() == 2 {
		wide, a, b = tensor.Float32, must(tensor.Cast(a, tensor.Float32)), must(tensor.Cast(b, tensor.Float32))
	} else if dtype == tensor.Int32 {
		wide = tensor.Int64
	}
	products := must(tensor.Cast(must(tensor.MatMul(a, b, options...)), wide))
	m, n, count := products.Dim(-2), products.Dim(-1), product(products.Dims()[:products.Rank()-2])
	products = must(products.Reshape(count, m, n))
	var add func(node tree.Range) tensor.Tensor
	add = func(node tree.Range) tensor.Tensor {
		total := must(tensor.Zeros(wide, m, n))
		if node.Len() > 1 {
			left, right := node.Children()
			return must(total, tensor.AddInto(total, add(left), add(right)))
		}
		share := span{0, count}.share(node.From, job.Replicas)
		for i := share.from; i < share.to; i++ {
			must(0, tensor.AddInto(total, total, must(must(products.Slice(0, i, i+1)).Reshape(m, n))))
		}
		return total
	}
	total := add(tree.Root(job.Replicas))
	if job.Product.Reduce == mean {
		total = must(tensor.Cast(total, tensor.Complex128))
		values := must(tensor.Data[complex128](total))
		for i, z := range values {
			values[i] = complex(real(z)/float64(count), imag(z)/float64(count))
		}
		total = must(tensor.Cast(total, wide))
	}
	return must(tensor.Cast(total, dtype))
}

func TestAnyShapeAndDivisionGivesTheWrittenBits(t *testing.T) {
	for seed := range 63 {
		rng := rand.New(rand.NewPCG(uint64(seed), 0))
		size := func() int { return []int{1, 2, 3, 5, 7, 9, 11}[rng.IntN(7)] }
		job, dtype := DefaultJob(), dtypes[seed%7]
		job.Replicas, job.Product.Reduce = 1+rng.IntN(6), []string{concat, sum, mean}[seed%3]
		var batchA, batchB []int
		for range rng.IntN(3) {
			dim := 2 + rng.IntN(3)
			batchA, batchB = append(batchA, []int{1, dim, dim}[rng.IntN(3)]), append(batchB, []int{1, dim}[rng.IntN(2)])
		}
		m, k, n := size(), []int{1, 4, 300}[rng.IntN(3)], size()
		matrixA, matrixB, p := []int{m, k}, []int{k, n}, &job.Product
		var options []tensor.MatMulOption
		if i := rng.IntN(3); i < 2 {
			*[]*bool{&p.TransposeA, &p.AdjointA}[i] = true
			matrixA, options = []int{k, m}, append(options, []tensor.MatMulOption{tensor.TransposeA, tensor.AdjointA}[i])
		}
		if i := rng.IntN(3); i < 2 {
			*[]*bool{&p.TransposeB, &p.AdjointB}[i] = true
			matrixB, options = []int{n, k}, append(options, []tensor.MatMulOption{tensor.TransposeB, tensor.AdjointB}[i])
		}
		a := random(rng, dtype, slices.Concat(batchA, matrixA)...)
		b := random(rng, dtype, slices.Concat(batchB[rng.IntN(len(batchB)+1):], matrixB)...)
		slab := []int{96, 1000, 20000, slabBytes}[rng.IntN(4)]
		got, _ := run(t, job, slab, cluster.Config{Workers: 1 + seed%2, Threads: 1 + rng.IntN(2)}, a, b)
		require.Equal(t, encoded(written(job, a, b, options...)), encoded(got), "seed %d", seed)
	}
}

func TestEmptyDimensions(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for _, dims := range [][2][]int{{{0, 2, 3}, {3, 2}}, {{2, 0, 3}, {3, 2}}, {{2, 2, 0}, {0, 2}}, {{2, 3}, {2, 3, 0}}} {
		for _, reduce := range []string{concat, sum} {
			job := DefaultJob()
			job.Product.Reduce = reduce
			a, b := random(rng, tensor.Float32, dims[0]...), random(rng, tensor.Float32, dims[1]...)
			got, _ := run(t, job, slabBytes, cluster.Config{}, a, b)
			require.Equal(t, encoded(written(job, a, b)), encoded(got), "%v %s", dims, reduce)
		}
	}
}

func TestMeansNeitherWrapNorOverflowOnTheWay(t *testing.T) {
	job := DefaultJob()
	job.Product.Reduce = mean
	a := must(tensor.FromSlice([]int32{math.MaxInt32, -3, math.MaxInt32, -4}, 2, 2, 1))
	got, _ := run(t, job, slabBytes, cluster.Config{}, a, must(tensor.FromSlice([]int32{1}, 1, 1)))
	assert.Equal(t, []int32{math.MaxInt32, -3}, must(tensor.ToSlice[int32](got)))

	halves := func(values []float32, dims ...int) tensor.Tensor {
		return must(tensor.Cast(must(tensor.FromSlice(values, dims...)), tensor.Float16))
	}
	inf := float32(math.Inf(1))
	got, _ = run(t, job, slabBytes, cluster.Config{}, halves([]float32{60000, inf, 0, -inf}, 2, 2, 1), halves([]float32{2}, 1, 1))
	assert.Equal(t, encoded(halves([]float32{60000, float32(math.NaN())}, 2, 1)), encoded(got))
}

func TestReplica0SummarizesItsShare(t *testing.T) {
	job := DefaultJob()
	job.Replicas = 2
	a, b := must(tensor.FromSlice([]float32{1, -4, 100}, 3, 1, 1)), must(tensor.FromSlice([]float32{1, 2}, 1, 2))
	_, outcome := run(t, job, slabBytes, cluster.Config{Workers: 2}, a, b)
	assert.Equal(t, []float64{-2.25}, outcome.Scalars("matmul/mean"))
	assert.Equal(t, []float64{8}, outcome.Scalars("matmul/max_abs"))
	require.Equal(t, "matmul/histogram", outcome.Points[0].Tag)
	assert.EqualValues(t, 4, outcome.Points[0].Value.Histogram().Count)

	z := must(tensor.FromSlice([]complex128{3e200 + 4e200i}, 1, 1))
	_, outcome = run(t, job, slabBytes, cluster.Config{}, z, must(tensor.FromSlice([]complex128{1}, 1, 1)))
	assert.InEpsilon(t, 5e200, outcome.Scalars("matmul/max_abs")[0], 1e-15)
}

func TestAWorkerIsSentOnlyItsPartOfTheBatch(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	a, b := random(rng, tensor.Float32, 8, 128, 1024), random(rng, tensor.Float32, 1024, 2)
	unaudited := DefaultJob()
	unaudited.Audit = false
	got, outcome := run(t, unaudited, slabBytes, cluster.Config{Workers: 4, FetchInputs: true}, a, b)
	require.Equal(t, encoded(must(tensor.MatMul(a, b))), encoded(got))
	require.Len(t, outcome.FetchedBytes, 4)
	for _, fetched := range outcome.FetchedBytes {
		assert.Less(t, fetched, int64(len(a.Bytes())))
	}
}

type meteredFile struct {
	io.ReaderAt
	total, largest int
}

func (m *meteredFile) ReadAt(data []byte, offset int64) (int, error) {
	m.total, m.largest = m.total+len(data), max(m.largest, len(data))
	return m.ReaderAt.ReadAt(data, offset)
}

func TestAWorkerReadsEachByteOnceAndTheBatchInPieces(t *testing.T) {
	const slab = 64 << 10
	rng := rand.New(rand.NewPCG(1, 0))
	for _, c := range []struct {
		a, b           []int
		reduce, pieced string
	}{
		{[]int{200, 4, 100}, []int{100, 50}, concat, keyA},
		{[]int{900, 100}, []int{100, 50}, concat, keyA},
		{[]int{50, 100}, []int{200, 100, 4}, concat, keyB},
		{[]int{200, 4, 100}, []int{1, 100, 50}, sum, keyA},
	} {
		s := settings{Product{Reduce: c.reduce}, slab}
		p := must(newPlan(s, 3, array{"", tensor.Float32, c.a}, array{"", tensor.Float32, c.b}))
		spec := replica.Spec{Replicas: 3, Steps: p.steps(), Settings: must(json.Marshal(s)), Inputs: map[string]replica.Input{}}
		files := map[string]*meteredFile{}
		for key, dims := range map[string][]int{keyA: c.a, keyB: c.b} {
			data := encoded(random(rng, tensor.Float32, dims...))
			files[key] = &meteredFile{ReaderAt: bytes.NewReader(data)}
			spec.Inputs[key] = replica.Input{SectionReader: io.NewSectionReader(files[key], 0, int64(len(data)))}
		}
		job := store.Job{Replicas: spec.Replicas, Steps: spec.Steps}
		must(replica.Simulate(t.Context(), replica.Simulation{Job: job}, func(replica.Spec) (replica.Program, error) { return Program(spec) }))
		for key, file := range files {
			assert.EqualValues(t, spec.Inputs[key].Size(), file.total, "%v %s", c, key)
		}
		assert.LessOrEqual(t, files[c.pieced].largest, slab/piecesPerSlab, c)
	}
}

func TestProductsThatCannotBeMadeNameTheCause(t *testing.T) {
	floats := func(dims ...int) array { return array{"x.npy", tensor.Float32, dims} }
	for want, operands := range map[string][2]array{
		"x.npy (float32[2 3]) by x.npy (float32[4 5]): inner dimensions 3 and 4": {floats(2, 3), floats(4, 5)},

		"do not broadcast": {floats(2, 1, 1), floats(3, 1, 1)},
		"two axes":         {floats(3), floats(3, 1)},
		"dtypes differ":    {floats(1, 1), {"", tensor.Float64, []int{1, 1}}},
		"must be one of":   {{"", tensor.Int64, []int{1, 1}}, {"", tensor.Int64, []int{1, 1}}},
		"over the limit":   {floats(1<<40, 0), floats(0, 1<<40)},
		"has no mean":      {floats(0, 1, 1), floats(1, 1)},
	} {
		_, err := newPlan(settings{Product{Reduce: mean}, slabBytes}, 8, operands[0], operands[1])
		assert.ErrorContains(t, err, want)
	}
}

func TestJobFiles(t *testing.T) {
	const files = "[matmul]\na = 'a.npy'\nb = 'b.npy'\noutput = 'c.npy'\n"
	for source, want := range map[string]string{
		files + "transpose-a = true":                   `job.toml:5: unknown key "matmul.transpose-a"; did you mean matmul.transpose_a?`,
		files + "replicas = 3":                         "did you mean replicas?",
		files + "reduce = 'max'":                       `job.toml:5: matmul.reduce must be "concat" or`,
		files + "transpose_b = true\nadjoint_b = true": "job.toml:6: matmul.adjoint_b and matmul.transpose_b",
		"replicas = 0\n" + files:                       "job.toml:1: replicas must be from 1",
		"[matmul]\na = 'a.npy'":                        "matmul.b is missing",
	} {
		_, err := ParseJob("job.toml", source, nil)
		require.ErrorContains(t, err, want)
	}

	const example = "../../../examples/matmul.toml"
	job := must(ParseJob(example, must(jobfile.Load(example)), []string{"matmul.output=here.npy"}))
	assert.Equal(t, must(filepath.Abs("../../../examples/a.npy")), job.Product.A)
	assert.Equal(t, must(filepath.Abs("here.npy")), job.Product.Output)
	manual := string(must(os.ReadFile("../../../docs/matmul.md")))
	for _, key := range jobfile.Keys(&job) {
		assert.Contains(t, manual, "`"+key+"`")
	}
}

func TestJobFilesKeepTheirKeys(t *testing.T) {
	compat.Pin(t, "job-keys-matmul.txt", compat.JobKeys(jobfile.Places(new(DefaultJob()))))
}
