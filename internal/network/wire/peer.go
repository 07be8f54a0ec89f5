package wire

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"net"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/sharedmem"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/tensor"
)

// maxPeerFrame is room for the longest key and the highest rank, about twice over.
const maxPeerFrame = 1 << 10

// A peerFrame describes a message between peers. The shard's bytes follow, unless they are in shared memory.
type peerFrame struct {
	Message protocol.PeerMessage // without its payload
	DType   tensor.DType
	Dims    []int
	Shared  sharedmem.Ref
}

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
	span := SpanOf(m)
	m.Payload = nil
	frame, err := marshalShort(peerFrame{Message: m, DType: span.DType, Dims: span.Dims, Shared: shared})
	if out = append(out, frame); len(span.Data) > 0 && !shared.Valid() {
		out = append(out, span.Data)
	}
	return out, err
}

// ReadPeer is the inverse of AppendPeer. The message's payload is a [Span].
func ReadPeer(r io.Reader, buffers *pool.Buffers) (m protocol.PeerMessage, err error) {
	fill := func(into []byte) error {
		_, err := io.ReadFull(r, into)
		return err
	}
	var frame peerFrame
	err = readShort(r, &frame)
	m = frame.Message
	span := Span{DType: frame.DType, Dims: frame.Dims, Offset: m.Shard.From, Shared: frame.Shared, Received: true}
	if err == nil && (m.Kind == protocol.Scatter || m.Kind == protocol.Broadcast || m.Kind == protocol.Gather) {
		if size, err := tensor.SizeOf(span.DType, span.Dims...); err != nil || m.Shard.From < 0 || m.Shard.To < m.Shard.From || m.Shard.To > size {
			return m, cmp.Or(err, fmt.Errorf("a tensor of %d bytes has no shard from %d to %d", size, m.Shard.From, m.Shard.To))
		}
		if span.Lease = buffers.Lease(); !span.Shared.Valid() {
			span.Data, err = readChunks(m.Shard.To-m.Shard.From, span.Lease, fill)
		}
	}
	m.Payload = span
	return m, err
}

// marshalShort returns a frame in CBOR, after its length in two bytes.
func marshalShort(frame any) ([]byte, error) {
	data, err := encoder.Marshal(frame)
	return append(binary.BigEndian.AppendUint16(nil, uint16(len(data))), data...), err
}

func readShort(r io.Reader, frame any) error {
	var length uint16
	if err := binary.Read(r, binary.BigEndian, &length); err != nil || length > maxPeerFrame {
		return cmp.Or(err, fmt.Errorf("a peer's frame has %d bytes, and may have %d", length, maxPeerFrame))
	}
	data := make([]byte, length)
	if _, err := io.ReadFull(r, data); err != nil {
		return err
	}
	return decoder.Unmarshal(data, frame)
}
