package wire

import (
	"bytes"
	"io"
	"math"
	"runtime"
	"slices"
	"strconv"
	"testing"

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

func withTensor(name, dtype string, data []byte, dims ...int64) *pb.Message {
	return &pb.Message{Tensors: []*pb.Tensor{{Name: name, Dtype: dtype, Dims: dims, Data: data}}}
}

// The message is head repeated, which protobuf merges, so that a small input reaches the largest sizes.
func FuzzRead(f *testing.F) {
	summaries, err := encodeSummaries(records(3))
	require.NoError(f, err)
	for _, m := range []*pb.Message{
		encodeBody(message(1, Payload{}).Body),
		withTensor("x", "float32", make([]byte, 8), 2),
		withTensor("x", "bool", []byte{2}),
		withTensor("x", "int64", nil, 2),
		withTensor("x", "uint8", nil, allocateAfter*chunkBytes),
		withTensor("x", "complex128", nil, math.MaxInt64, 0),
		withTensor(summariesName, "uint8", summaries, int64(len(summaries))),
		{Tensors: []*pb.Tensor{{}}},
		{Body: &pb.Message_State{State: &pb.State{Digest: []*pb.Hash{{}}, Weights: []string{""}, Metrics: map[string]float64{"": 1}}}},
	} {
		f.Add(encoded(f, m), uint8(0), make([]byte, 16))
		f.Add(encoded(f, m), uint8(14), []byte{})
	}
	f.Fuzz(func(t *testing.T, head []byte, doublings uint8, chunk []byte) {
		head = bytes.Repeat(head, min(1<<(doublings%18), 4<<20/max(len(head), 1)))
		p, _, err := readWithinBound(t, head, chunk, chunk)
		if err != nil {
			return
		}
		// What is accepted can be passed on, as a total or a state is.
		stream := &tape{}
		require.NoError(t, Write(stream, protocol.Message{Payload: p}))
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
	const count = 1 << 19
	for _, m := range []*pb.Message{
		{Tensors: slices.Repeat([]*pb.Tensor{{}}, count)},
		{Body: &pb.Message_Audited{Audited: &pb.Audited{Digest: slices.Repeat([]*pb.Hash{{}}, count)}}},
		{Body: &pb.Message_State{State: &pb.State{Weights: make([]string, count)}}},
	} {
		_, allocated, err := readWithinBound(t, encoded(t, m))
		require.ErrorContains(t, err, "over 131072 fields")
		require.Less(t, allocated, uint64(4<<20))
	}
}

func TestLargestHonestMessageIsReadWithinTheBound(t *testing.T) {
	state, tensors := protocol.State{Uploaded: true}, map[string]tensor.Tensor{}
	for i := range protocol.MaxTensors {
		name := "layer" + strconv.Itoa(i)
		tensors[name] = tensor.Scalar(float32(i))
		state.Digest, state.Weights = append(state.Digest, protocol.Hash{Name: name, Sum: 1}), append(state.Weights, name)
	}
	stream := &tape{}
	require.NoError(t, Write(stream, protocol.Message{Body: state, Payload: Payload{Tensors: tensors, Summaries: records(50_000)}}))
	p, _, err := readWithinBound(t, stream.frames...)
	require.NoError(t, err)
	require.Len(t, p.Tensors, protocol.MaxTensors)
}
