package checkpointfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

// stateOf has tensors whose order in a file is not that of their names.
func stateOf(t testing.TB, value byte, length int) map[string]tensor.Tensor {
	long, err := tensor.FromBytes(tensor.Uint16, bytes.Repeat([]byte{value}, 4*length), 2, length)
	require.NoError(t, err)
	empty, err := tensor.Zeros(tensor.Float32, 0, 3)
	require.NoError(t, err)
	return map[string]tensor.Tensor{"a": tensor.Scalar(value > 0), "empty": empty, "long": long, "z": tensor.Scalar(int64(value))}
}

func fileOf(t testing.TB, state map[string]tensor.Tensor) []byte {
	var file bytes.Buffer
	require.NoError(t, Write(&file, 7, state, []string{"z", "a"}))
	return file.Bytes()
}

func digestOf(state map[string]tensor.Tensor) protocol.Digest {
	digest := protocol.Digest{}
	for _, name := range slices.Sorted(maps.Keys(state)) {
		digest = append(digest, Hash(name, state[name]))
	}
	return digest
}

func TestEachReaderTakesExactlyOneFile(t *testing.T) {
	sent, received := stateOf(t, 9, copyBuffer+1), stateOf(t, 0, copyBuffer+1)
	file := fileOf(t, sent)
	stream := bytes.NewBuffer(slices.Concat(file, file, []byte("next")))

	step, err := ReadInto(iotest.HalfReader(stream), received)
	require.NoError(t, err)
	require.EqualValues(t, 7, step)
	require.Equal(t, digestOf(sent), digestOf(received))

	var copied bytes.Buffer
	contents, err := Copy(&copied, iotest.HalfReader(stream))
	require.NoError(t, err)
	require.Equal(t, Contents{Step: 7, Digest: digestOf(sent)}, contents)
	require.True(t, bytes.Equal(file, copied.Bytes()))
	require.Equal(t, "next", stream.String())
}

func TestAnotherProgramsStateChangesNothing(t *testing.T) {
	file := fileOf(t, stateOf(t, 9, 2))
	for want, change := range map[string]func(map[string]tensor.Tensor){
		`the run's state has 4 tensors, and this program's has 3`:               func(s map[string]tensor.Tensor) { delete(s, "a") },
		`the run's state has no "z" of float64 [], as this program's does`:      func(s map[string]tensor.Tensor) { s["z"] = tensor.Scalar(0.0) },
		`the run's state has no "long" of uint16 [2 3], as this program's does`: func(s map[string]tensor.Tensor) { s["long"] = stateOf(t, 0, 3)["long"] },
		`the run's state has no "b" of bool [], as this program's does`:         func(s map[string]tensor.Tensor) { s["b"] = s["a"]; delete(s, "a") },
	} {
		state := stateOf(t, 0, 2)
		change(state)
		before := digestOf(state)
		_, err := ReadInto(bytes.NewReader(file), state)
		require.ErrorAs(t, err, new(*MismatchError))
		require.EqualError(t, err, want)
		require.Equal(t, before, digestOf(state))
	}
}

func TestAStreamThatBreaksAnywhereGivesItsError(t *testing.T) {
	file, broken := fileOf(t, stateOf(t, 9, 2)), errors.New("broken")
	for length := range file {
		for end, want := range map[error]error{io.EOF: io.ErrUnexpectedEOF, broken: broken} {
			stream := func() io.Reader { return io.MultiReader(bytes.NewReader(file[:length]), iotest.ErrReader(end)) }
			_, readErr := ReadInto(stream(), stateOf(t, 0, 2))
			_, copyErr := Copy(io.Discard, stream())
			for _, err := range []error{readErr, copyErr} {
				require.ErrorAs(t, err, new(*StreamError))
				require.ErrorIs(t, err, want)
			}
		}
	}
}

func FuzzWhatIsCopiedLoads(f *testing.F) {
	f.Add(fileOf(f, stateOf(f, 9, 2)))
	f.Add(bytes.Repeat([]byte{0xff}, 9))
	for _, entry := range []string{
		`"BOOL","shape":[1],"data_offsets":[0,1]`,
		`"U8","shape":[2],"data_offsets":[0,1]`,
		`"U8","shape":[1],"data_offsets":[1,2]`,
		`"U7","shape":[0],"data_offsets":[0,0]`,
		`"U8","shape":[-1,-1],"data_offsets":[0,1]`,
		`"U8","shape":[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1],"data_offsets":[0,1]`,
		`"F64","shape":[4611686018427387904,0],"data_offsets":[0,0]`,
		`"F64","shape":[4611686018427387904,4611686018427387904,0],"data_offsets":[0,0]`,
	} {
		header := `{"__metadata__":{"lockstep.step":"1"},"x":{"dtype":` + entry + `}}`
		f.Add(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+"\x02\x02"...))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		var copied bytes.Buffer
		contents, err := Copy(&copied, bytes.NewReader(stream))
		if err != nil {
			require.ErrorAs(t, err, new(*StreamError))
			return
		}
		loaded, err := tensorio.ReadSafetensors(bytes.NewReader(copied.Bytes()), int64(copied.Len()))
		require.NoError(t, err)
		require.Equal(t, digestOf(loaded.Tensors), contents.Digest)
	})
}
