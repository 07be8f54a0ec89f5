package tensorio

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/tensor"
)

func fixture(t testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return data
}

func npyOf(data []byte) (tensor.Tensor, error) {
	return ReadNPY(bytes.NewReader(data), int64(len(data)))
}

// counting is the array of that name in testdata/generate.py.
func counting(t testing.TB, dtypeName string) tensor.Tensor {
	dtype, err := tensor.ParseDType(dtypeName)
	require.NoError(t, err)
	values := make([]complex128, 24)
	for i := range values {
		if values[i] = complex(float64(i), 0); dtype.IsComplex() {
			values[i] += complex(0, float64(i+100))
		}
	}
	wide, err := tensor.FromSlice(values, 2, 3, 4)
	require.NoError(t, err)
	want, err := tensor.Cast(wide, dtype)
	require.NoError(t, err)
	return want
}

func requireSame(t require.TestingT, want, got tensor.Tensor, about ...any) {
	require.Equal(t, want.DType(), got.DType(), about...)
	require.Equal(t, want.Dims(), got.Dims(), about...)
	require.True(t, bytes.Equal(want.Bytes(), got.Bytes()), about...)
}

func handMade(header string, elements []byte) []byte {
	prefix := binary.LittleEndian.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(header)))
	return append(append(prefix, header...), elements...)
}

// requireThrifty fails if read takes far more memory than a file of size bytes can account for.
func requireThrifty(t *testing.T, size int, read func()) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	read()
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(4<<20+100*size))
}

func TestReadsNumPysFiles(t *testing.T) {
	empty, err := tensor.Zeros(tensor.Float16, 0, 3)
	require.NoError(t, err)
	vector, err := tensor.FromSlice([]uint8{0, 1, 2})
	require.NoError(t, err)
	floats := counting(t, "float32")
	for name, c := range map[string]struct {
		want      tensor.Tensor
		sameBytes bool // as we write
	}{
		"version1": {floats, true}, "version2": {floats, false}, "version3": {floats, false}, "big-fortran": {floats, false},
		"scalar": {tensor.Scalar(int64(-7)), true}, "empty": {empty, true}, "vector": {vector, true},
	} {
		data := fixture(t, name+".npy")
		got, err := npyOf(data)
		require.NoError(t, err, name)
		requireSame(t, c.want, got, name)
		assert.True(t, got.IsContiguous(), name)
		var out bytes.Buffer
		require.NoError(t, WriteNPY(&out, got))
		assert.Equal(t, c.sameBytes, bytes.Equal(data, out.Bytes()), name)
	}
}

func TestReadsHeadersAsOtherWritersSpellThem(t *testing.T) {
	for _, header := range []string{
		`{"shape":(1,2),"fortran_order":False,"descr":"u1"}`,
		"{'descr': '=u1', 'fortran_order': False, 'shape': (1L, 2L), }  \n",
		"{ 'descr' : '<u1' ,\n'fortran_order' : True , 'shape' : ( 1 , 2 , ) }",
	} {
		got, err := npyOf(handMade(header, []byte{7, 9}))
		require.NoError(t, err, header)
		assert.Equal(t, []int{1, 2}, got.Dims())
		assert.Equal(t, []byte{7, 9}, got.Bytes())
	}
}

func TestBadNPYFilesAreRefusedCheaplyAndByCause(t *testing.T) {
	shaped := func(shape string) []byte {
		return handMade("{'descr': '<f4', 'fortran_order': False, 'shape': "+shape+"}", make([]byte, 4))
	}
	for want, data := range map[string][]byte{
		"needs 4000000000 bytes, but has 4": shaped("(1000000000,)"),
		"needs 0 bytes, but has 4":          shaped("(0,)"),
		"[-1 -1] is not possible":           shaped("(-1, -1)"),
		"4294967296] is not possible":       shaped("(4294967296, 4294967296)"),
		"rank 9":                            shaped("(1,1,1,1,1,1,1,1,1)"),
		"cannot be read":                    shaped("(1,), 'shape': (1,)"),
		"not a dict of":                     handMade("{'descr': '<f4', 'shape': ()}", make([]byte, 4)),
		"neither 0 nor 1":                   handMade("{'descr': '|b1', 'fortran_order': False, 'shape': ()}", []byte{2}),
		"claims 4294967295 bytes":           []byte(npyMagic + "\x02\x00\xff\xff\xff\xff{}"),
		"version 4.0":                       []byte(npyMagic + "\x04\x00\x02\x00\x00\x00{}"),
		"not an NPY file":                   []byte("1,2,3\n4,5,6\n7,8,9\n"),
		"such as an NPZ":                    fixture(t, "stored.npz"),
		"records":                           fixture(t, "records.npy"),
		`"<U3"`:                             fixture(t, "strings.npy"),
	} {
		requireThrifty(t, len(data), func() {
			_, err := npyOf(data)
			assert.ErrorContains(t, err, want)
		})
	}
	whole := fixture(t, "version2.npy")
	for cut := range whole {
		_, err := npyOf(whole[:cut])
		require.Error(t, err)
		_, err = ReadNPY(bytes.NewReader(whole[:cut]), int64(len(whole)))
		require.Error(t, err, "a file that shrinks")
	}
}

func TestAPartIsASliceOfTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dims := rapid.SliceOfN(rapid.IntRange(1, 4), 1, 4).Draw(t, "dims")
		// One long axis brings gaps too wide to read through, and lines longer than a window.
		dims[rapid.IntRange(0, len(dims)-1).Draw(t, "long")] = rapid.SampledFrom([]int{3, 1100, 9000}).Draw(t, "length")
		whole, err := tensor.Zeros(tensor.Int32, dims...)
		require.NoError(t, err)
		values, err := tensor.Data[int32](whole)
		require.NoError(t, err)
		for i := range values {
			values[i] = int32(i)
		}
		data := append(encodeNPYHeader(tensor.Int32, dims), whole.Bytes()...)
		if rapid.Bool().Draw(t, "fortran") {
			data = bytes.Replace(data, []byte("False"), []byte("True "), 1)
		}
		file, err := OpenNPY(bytes.NewReader(data), int64(len(data)))
		require.NoError(t, err)
		want, err := npyOf(data)
		require.NoError(t, err)
		from, to := make([]int, len(dims)), make([]int, len(dims))
		for axis, dim := range dims {
			from[axis] = rapid.IntRange(0, dim-1).Draw(t, "from")
			to[axis] = dim - rapid.IntRange(0, dim-from[axis]).Draw(t, "short")
			want, err = want.Slice(axis, from[axis], to[axis])
			require.NoError(t, err)
		}
		got, err := file.Part(from, to)
		require.NoError(t, err)
		requireSame(t, want, got)
	})
}

func TestAPartOutsideTheArrayIsRefused(t *testing.T) {
	data := fixture(t, "version1.npy")
	file, err := OpenNPY(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	for _, part := range [][2][]int{{{0}, {1}}, {{0, 0, 0}, {2, 4, 4}}, {{-1, 0, 0}, {1, 1, 1}}, {{1, 0, 0}, {0, 1, 1}}} {
		_, err := file.Part(part[0], part[1])
		require.ErrorContains(t, err, "not within shape [2 3 4]")
	}
}

func TestAWriterTakesExactlyItsArray(t *testing.T) {
	w, err := NewNPYWriter(io.Discard, tensor.Float32, 25)
	require.NoError(t, err)
	require.ErrorContains(t, w.Append(counting(t, "int32")), "int32 to an array of float32")
	require.NoError(t, w.Append(counting(t, "float32")))
	require.ErrorContains(t, w.Append(counting(t, "float32")), "lacks only 1")
	require.ErrorContains(t, w.Close(), "lacks its last 1")
	require.NoError(t, w.Append(tensor.Scalar(float32(1))))
	require.NoError(t, w.Close())
	require.ErrorContains(t, WriteNPY(io.Discard, tensor.Tensor{}), "zero Tensor")
}

func FuzzNPY(f *testing.F) {
	for _, name := range []string{"version1", "version3", "big-fortran", "scalar", "empty", "records"} {
		f.Add(fixture(f, name+".npy"))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var first tensor.Tensor
		var err error
		if requireThrifty(t, len(data), func() { first, err = npyOf(data) }); err != nil {
			return
		}
		var out bytes.Buffer
		require.NoError(t, WriteNPY(&out, first))
		second, err := npyOf(out.Bytes())
		require.NoError(t, err)
		requireSame(t, first, second)
	})
}
