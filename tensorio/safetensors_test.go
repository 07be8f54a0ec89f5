package tensorio

import (
	"bytes"
	_ "embed"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/tensor"
)

//go:embed testdata/numpy.safetensors
var fromLibrary []byte

func read(data []byte) (Safetensors, error) {
	return ReadSafetensors(bytes.NewReader(data), int64(len(data)))
}

func TestReadsTheLibrarysFile(t *testing.T) {
	got, err := read(fromLibrary)
	require.NoError(t, err)
	require.Equal(t, map[string]string{"note": "é"}, got.Metadata)
	matrix, err := tensor.ToSlice[float32](got.Tensors["matrix"])
	require.NoError(t, err)
	require.Equal(t, []float32{0, 1, 2, 3, 4, 5}, matrix)
	scalar, err := tensor.At[int64](got.Tensors["scalar"])
	require.NoError(t, err)
	require.EqualValues(t, -7, scalar)
	require.Equal(t, []int{0, 3}, got.Tensors["empty"].Dims())
}

func TestReadsEveryDTypeOfTheLibrarys(t *testing.T) {
	got, err := read(fixture(t, "dtypes.safetensors"))
	require.NoError(t, err)
	require.Len(t, got.Tensors, 13)
	for name, array := range got.Tensors {
		requireSame(t, counting(t, name), array, name)
	}
}

func TestCutOrLyingFilesAreRefused(t *testing.T) {
	for cut := range fromLibrary {
		_, err := read(fromLibrary[:cut])
		require.Error(t, err)
	}
	_, err := read(bytes.Replace(fromLibrary, []byte("[2,3]"), []byte("[9,3]"), 1))
	require.ErrorContains(t, err, "needs 108 bytes, but has 24")
}

func FuzzSafetensors(f *testing.F) {
	f.Add(fromLibrary)
	f.Fuzz(func(t *testing.T, data []byte) {
		var first Safetensors
		var err error
		if requireThrifty(t, len(data), func() { first, err = read(data) }); err != nil {
			return
		}
		var out bytes.Buffer
		require.NoError(t, WriteSafetensors(&out, first))
		second, err := read(out.Bytes())
		require.NoError(t, err)
		for name, want := range first.Tensors {
			require.Equal(t, want.Dims(), second.Tensors[name].Dims())
			require.Equal(t, want.Bytes(), second.Tensors[name].Bytes())
		}
	})
}
