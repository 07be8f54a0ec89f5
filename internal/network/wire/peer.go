package wire

import (
	"bufio"
	"fmt"
	"io"
	"net"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/sharedmem"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/tensor"
)

// maxPeerHeader is room for the longest key and the highest rank, several times over.
const maxPeerHeader = 1 << 10

// A Span is what the handle in a [protocol.PeerMessage] stands for: a tensor, or one shard of it.
type Span struct {
	DType  tensor.DType
	Dims   []int // of the whole tensor
	Offset int   // of Data in that
	Data   []byte
	Lease  *pool.Lease // of Data
	// Shared takes the place of Data, for a shard that is read from its sender's memory.
	Shared sharedmem.Ref
	// Received is set where the span has a hold on Lease, and is no view of this worker's partial or total.
	Received bool
}

// SpanOf returns the span of a message's shard, which is empty if the message has none.
func SpanOf(m protocol.PeerMessage) Span {
	span, _ := m.Payload.(Span)
	if span.Data != nil {
		span.Offset, span.Data = m.Shard.From, span.Data[m.Shard.From-span.Offset:m.Shard.To-span.Offset]
	}
	return span
}

// Bytes is the size of Data.
func (s Span) Bytes() int { return len(s.Data) }

// AppendPeer appends a message and its shard, which it does not copy. If shared is set, the message tells where the shard is instead.
func AppendPeer(out net.Buffers, m protocol.PeerMessage, shared sharedmem.Ref) (net.Buffers, error) {
	span, head := SpanOf(m), &pb.PeerMessage{
		Incarnation: m.Stamp.Incarnation, Round: m.Stamp.Round, Sender: int64(m.Sender), Sequence: int64(m.Sequence),
		Kind: int32(m.Kind), Node: encodeNode(m.Node), From: int64(m.Shard.From), To: int64(m.Shard.To),
	}
	if m.Payload != nil {
		head.Tensor = encodeShape(m.Shard.Key, span.DType, span.Dims)
	}
	if shared.Valid() {
		head.SharedMemory, span.Data = &pb.SharedMemory{Pid: int64(shared.PID), Address: shared.Address, Guard: shared.Guard, Value: shared.Value}, nil
	}
	data, err := proto.Marshal(head)
	if out = append(out, protowire.AppendBytes(nil, data)); len(span.Data) > 0 {
		out = append(out, span.Data)
	}
	return out, err
}

// ReadPeer is the inverse of AppendPeer. The message's payload is a [Span].
func ReadPeer(r *bufio.Reader, buffers *pool.Buffers) (m protocol.PeerMessage, err error) {
	var head pb.PeerMessage
	if err := (protodelim.UnmarshalOptions{MaxSize: maxPeerHeader}).UnmarshalFrom(r, &head); err != nil {
		return m, err
	}
	m = protocol.PeerMessage{
		Stamp:  protocol.Stamp{Incarnation: head.GetIncarnation(), Round: head.GetRound()},
		Sender: int(head.GetSender()), Sequence: int(head.GetSequence()), Kind: protocol.PeerKind(head.GetKind()), Node: decodeNode(head.GetNode()),
		Shard: protocol.Shard{Key: head.GetTensor().GetName(), From: int(head.GetFrom()), To: int(head.GetTo())},
	}
	shared := head.GetSharedMemory()
	span := Span{Offset: m.Shard.From, Received: true, Shared: sharedmem.Ref{
		PID: int(shared.GetPid()), Address: shared.GetAddress(), Guard: shared.GetGuard(), Value: shared.GetValue(),
	}}
	if m.Kind == protocol.Scatter || m.Kind == protocol.Broadcast || m.Kind == protocol.Gather {
		var size int
		if span.DType, span.Dims, size, err = decodeShape(head.GetTensor()); err != nil {
			return m, err
		}
		if m.Shard.From < 0 || m.Shard.To < m.Shard.From || m.Shard.To > size {
			return m, fmt.Errorf("a tensor of %d bytes has no shard from %d to %d", size, m.Shard.From, m.Shard.To)
		}
		if span.Lease = buffers.Lease(); !span.Shared.Valid() {
			span.Data, err = readChunks(m.Shard.To-m.Shard.From, span.Lease, func(into []byte) error {
				_, err := io.ReadFull(r, into)
				return err
			})
		}
	}
	m.Payload = span
	return m, err
}
