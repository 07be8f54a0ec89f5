// Package wire carries messages and tensors between a worker and the coordinator, over gRPC.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
	"google.golang.org/protobuf/proto"
)

// ProtocolVersion changes whenever the two sides of two releases could misread each other.
const ProtocolVersion = 1

// BlockBytes of an input are fetched at a time: enough to hide a round trip, and little more than a replica needs.
const BlockBytes = 256 << 10

// maxReason keeps an error's text well inside one message.
const maxReason = 4096

// Reason puts an error in a form that a message can always carry.
func Reason(err error) string {
	text := err.Error()
	return strings.ToValidUTF8(text[:min(len(text), maxReason)], "?")
}

const (
	chunkBytes = 1 << 20 // well under gRPC's limit of 4 MiB for a message
	// Small tensors travel inside the message, which saves a gRPC message each.
	maxInlineTensor = 8 << 10
	maxInlineTotal  = 256 << 10
	// A large tensor gets its memory only once this share of it has arrived,
	// so a peer cannot make us allocate much more than it really sends.
	earnestShare = 8
)

// summariesName is the name of the tensor that holds a packet's summaries.
const summariesName = ""

// Packet is a message with what it carries.
type Packet struct {
	*pb.Message
	Tensors   map[string]tensor.Tensor // contiguous
	Summaries []summary.Record
	// Lease is the memory of Tensors. Sending a packet hands over one hold on
	// it, and whoever receives a packet holds it.
	Lease *pool.Lease
}

// Bytes is the size of the packet's tensors.
func (p Packet) Bytes() int {
	size := 0
	for _, t := range p.Tensors {
		size += t.Len() * t.DType().Size()
	}
	return size
}

// Stream is the part of a gRPC stream, of either side, that packets need.
type Stream interface {
	SendMsg(m any) error
	RecvMsg(m any) error
}

// An outgoing packet is its message, and the bytes that follow that in chunks.
type outgoing struct {
	message marshalled
	large   [][]byte
}

// encode fails for a packet that the other side could never read, where a message may have maxBytes.
func encode(p Packet, maxBytes int) (e outgoing, err error) {
	inline := 0
	describe := func(name string, dtype tensor.DType, dims []int, data []byte) {
		header := &pb.Tensor{Name: name, Dtype: dtype.String(), Dims: convert[int64](dims)}
		if len(data) <= maxInlineTensor && inline+len(data) <= maxInlineTotal {
			header.Data, inline = data, inline+len(data)
		} else {
			e.large = append(e.large, data)
		}
		if _, tooLarge := tensor.SizeOf(dtype, dims...); tooLarge != nil {
			err = fmt.Errorf("%q: %w", name, tooLarge)
		}
		p.Message.Tensors = append(p.Message.Tensors, header)
	}
	for name, t := range p.Tensors {
		describe(name, t.DType(), t.Dims(), t.Bytes())
	}
	if len(p.Summaries) > 0 {
		data, err := encodeSummaries(p.Summaries)
		if err != nil {
			return outgoing{}, err
		}
		describe(summariesName, tensor.Uint8, []int{len(data)}, data)
	}
	if err != nil {
		return outgoing{}, err
	}
	if e.message, err = proto.Marshal(p.Message); err != nil {
		return outgoing{}, err
	}
	return e, checkMessage(e.message, p.Message, maxBytes)
}

// write sends p. One that can never be sent goes as a Failed with the cause, which ends the run:
// breaking the stream would only have the worker connect again, and come to the same packet.
func write(stream Stream, p Packet) error {
	defer p.Lease.Release()
	e, err := encode(p, maxBytesOn(stream))
	if err != nil {
		failed := &pb.Failed{Reason: Reason(fmt.Errorf("%s cannot be sent: %w", describeBody(p.Message), err))}
		return stream.SendMsg(&pb.Message{Incarnation: p.GetIncarnation(), Turn: p.GetTurn(), Body: &pb.Message_Failed{Failed: failed}})
	}
	if err := stream.SendMsg(e.message); err != nil {
		return err
	}
	for _, data := range e.large {
		for piece := range slices.Chunk(data, chunkBytes) {
			if err := stream.SendMsg(&chunk{data: piece, lease: p.Lease}); err != nil {
				return err
			}
		}
	}
	return nil
}

func read(stream Stream, buffers *pool.Buffers) (Packet, error) {
	p := Packet{Message: &pb.Message{}}
	if err := stream.RecvMsg(p.Message); err != nil || len(p.GetTensors()) == 0 {
		return p, err
	}
	p.Tensors, p.Lease = map[string]tensor.Tensor{}, buffers.Lease()
	for _, header := range p.GetTensors() {
		if _, twice := p.Tensors[header.GetName()]; twice || header.GetName() == summariesName && p.Summaries != nil {
			return Packet{}, fmt.Errorf("a packet holds %.40q twice", header.GetName())
		}
		t, err := readTensor(stream, header, p.Lease)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF // io.EOF is a peer that left between packets
		}
		if err != nil {
			return Packet{}, err
		}
		if header.GetName() != summariesName {
			p.Tensors[header.GetName()] = t
		} else if p.Summaries, err = decodeSummaries(t.Bytes()); err != nil {
			return Packet{}, err
		}
	}
	p.Message.Tensors = nil
	return p, nil
}

func readTensor(stream Stream, header *pb.Tensor, lease *pool.Lease) (tensor.Tensor, error) {
	dtype, err := tensor.ParseDType(header.GetDtype())
	if err != nil {
		return tensor.Tensor{}, err
	}
	if len(header.GetDims()) > tensor.MaxRank {
		return tensor.Tensor{}, fmt.Errorf("a tensor has rank %d", len(header.GetDims()))
	}
	dims := convert[int](header.GetDims())
	size, err := tensor.SizeOf(dtype, dims...)
	if err != nil {
		return tensor.Tensor{}, err
	}
	data := header.GetData()
	if len(data) == 0 && size > 0 {
		if data, err = readChunks(stream, size, lease); err != nil {
			return tensor.Tensor{}, err
		}
	}
	return tensor.FromBytes(dtype, data, dims...)
}

func readChunks(stream Stream, size int, lease *pool.Lease) ([]byte, error) {
	data, have := lease.Recycled(size), 0
	if data == nil {
		var earnest [][]byte
		for ; have+chunkBytes < size/earnestShare; have += chunkBytes {
			piece := &chunk{data: make([]byte, chunkBytes)}
			if err := stream.RecvMsg(piece); err != nil {
				return nil, err
			}
			earnest = append(earnest, piece.data)
		}
		data = lease.Bytes(size)
		for i, piece := range earnest {
			copy(data[i*chunkBytes:], piece)
		}
	}
	for ; have < size; have += chunkBytes {
		if err := stream.RecvMsg(&chunk{data: data[have:min(have+chunkBytes, size)]}); err != nil {
			return nil, err
		}
	}
	return data, nil
}

func encodeSummaries(records []summary.Record) (data []byte, err error) {
	var one []byte
	for _, record := range records {
		if one, err = record.AppendBinary(one[:0]); err != nil {
			return nil, err
		}
		data = append(binary.AppendUvarint(data, uint64(len(one))), one...)
	}
	return data, nil
}

func decodeSummaries(data []byte) ([]summary.Record, error) {
	var records []summary.Record
	for len(data) > 0 {
		size, width := binary.Uvarint(data)
		if width <= 0 || size > uint64(len(data)-width) {
			return nil, errors.New("a summary is cut")
		}
		var record summary.Record
		if err := record.UnmarshalBinary(data[width:][:size]); err != nil {
			return nil, err
		}
		records, data = append(records, record), data[width:][size:]
	}
	return records, nil
}
