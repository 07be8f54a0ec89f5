package wire

import (
	"bytes"
	"io"
	"math"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/tensor"
)

// tape is a stream through the real codec, whose frames lie in memory.
type tape struct {
	frames   [][]byte
	received int
}

func (s *tape) SendMsg(m any) error {
	data, err := Codec{}.Marshal(m)
	s.frames = append(s.frames, data.Materialize())
	return err
}

func (s *tape) RecvMsg(m any) error {
	if len(s.frames) == 0 {
		return io.EOF
	}
	frame := s.frames[0]
	s.frames, s.received = s.frames[1:], s.received+len(frame)
	return Codec{}.Unmarshal(mem.BufferSlice{mem.SliceBuffer(frame)}, m)
}

func readWithinBound(t *testing.T, frames ...[]byte) (p Payload, allocated uint64, err error) {
	t.Helper()
	stream := &tape{frames: frames}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	m, err := Read(stream, &pool.Buffers{})
	runtime.ReadMemStats(&after)
	allocated = after.TotalAlloc - before.TotalAlloc
	require.LessOrEqual(t, allocated, AllocationBound(stream.received))
	return PayloadOf(m), allocated, err
}

func encoded(tb testing.TB, m *pb.Message) []byte {
	tb.Helper()
	data, err := proto.Marshal(m)
	require.NoError(tb, err)
	return data
}

func withTensors(tb testing.TB, headers ...Header) *pb.Message {
	tb.Helper()
	m, err := Encode(message(1, Payload{}), headers)
	require.NoError(tb, err)
	return m
}

// swarm is a message whose lists are all of so many copies of one element, in CBOR.
func swarm(tb testing.TB, element []byte, count int) *pb.Message {
	tb.Helper()
	list := slices.Repeat([]cbor.RawMessage{element}, count)
	frame, err := cbor.Marshal(map[string]any{"Kind": "State", "Body": map[string]any{"Digest": list}, "Tensors": list})
	require.NoError(tb, err)
	return &pb.Message{Frame: frame}
}

const cborNull, cborEmptyMap = 0xf6, 0xa0

func FuzzRead(f *testing.F) {
	summaries, err := EncodeSummaries(records(3))
	require.NoError(f, err)
	for _, m := range []*pb.Message{
		withTensors(f),
		withTensors(f, Header{"x", tensor.Float32, []int{2}, make([]byte, 8)}),
		withTensors(f, Header{"x", tensor.Bool, nil, []byte{2}}),
		withTensors(f, Header{"x", tensor.Int64, []int{2}, nil}),
		withTensors(f, Header{"x", tensor.Uint8, []int{allocateAfter * chunkBytes}, nil}),
		withTensors(f, Header{"x", tensor.Complex128, []int{math.MaxInt64, 0}, nil}),
		withTensors(f, Header{summariesName, tensor.Uint8, []int{len(summaries)}, summaries}),
		withTensors(f, Header{}),
		swarm(f, []byte{cborNull}, 2), swarm(f, []byte{cborNull}, maxElements), swarm(f, []byte{cborEmptyMap}, maxElements),
	} {
		f.Add(encoded(f, m), make([]byte, 16))
	}
	f.Fuzz(func(t *testing.T, head, chunk []byte) {
		p, _, err := readWithinBound(t, head, chunk, chunk)
		if err != nil {
			return
		}
		// What is accepted can be passed on, as a total is.
		stream := &tape{}
		require.NoError(t, Write(stream, message(1, p)))
		m, err := Read(stream, &pool.Buffers{})
		require.NoError(t, err)
		again := PayloadOf(m)
		require.Equal(t, p.Summaries, again.Summaries)
		require.Len(t, again.Tensors, len(p.Tensors))
		for name, x := range p.Tensors {
			require.Equal(t, x.Dims(), again.Tensors[name].Dims())
			require.True(t, bytes.Equal(x.Bytes(), again.Tensors[name].Bytes()))
		}
	})
}

func TestSwarmOfEmptyFieldsIsRefusedBeforeItIsDecoded(t *testing.T) {
	type fields = map[string]any
	list := slices.Repeat([]cbor.RawMessage{{cborEmptyMap}}, 1<<19)
	for _, swarm := range []fields{
		{"Kind": "Commit", "Body": fields{}, "Tensors": list},
		{"Kind": "Audited", "Body": fields{"Digest": list}},
		{"Kind": "Assign", "Body": fields{"Peers": make([]string, len(list))}},
	} {
		frame, err := cbor.Marshal(swarm)
		require.NoError(t, err)
		_, allocated, err := readWithinBound(t, encoded(t, &pb.Message{Frame: frame}))
		require.ErrorContains(t, err, "max number of elements 131072")
		require.Less(t, allocated, uint64(4<<20))
	}
}

func TestLargestHonestMessageIsReadWithinTheBound(t *testing.T) {
	state, tensors := protocol.State{}, map[string]tensor.Tensor{}
	for i := range protocol.MaxTensors {
		name := "layer" + strconv.Itoa(i)
		tensors[name] = tensor.Scalar(float32(i))
		state.Digest = append(state.Digest, protocol.Hash{Name: name, Sum: 1})
	}
	stream := &tape{}
	require.NoError(t, Write(stream, protocol.Message{Body: state, Payload: Payload{Tensors: tensors, Summaries: records(50_000)}}))
	p, _, err := readWithinBound(t, stream.frames...)
	require.NoError(t, err)
	require.Len(t, p.Tensors, protocol.MaxTensors)
}
