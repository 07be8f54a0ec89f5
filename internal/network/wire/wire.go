// Package wire puts the protocol's messages, and the tensors that they carry, into bytes and back.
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
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
	"google.golang.org/protobuf/proto"
)

const (
	chunkBytes = 1 << 20 // well under gRPC's limit of 4 MiB for a message
	// Small tensors travel inside the message, which saves a gRPC message each.
	maxInlineTensor = 8 << 10
	maxInlineTotal  = 256 << 10
	// A large tensor gets its memory only once one part in allocateAfter has
	// arrived, so a peer cannot make us allocate much more than it really sends.
	allocateAfter = 8
	// summariesName is the name of the tensor that holds a message's summaries.
	summariesName = ""
	// maxReason keeps an error's text well inside one message.
	maxReason = 4096
)

// Reason puts an error in a form that a message can always carry.
func Reason(err error) string {
	text := err.Error()
	return strings.ToValidUTF8(text[:min(len(text), maxReason)], "?")
}

// Payload is what the handle in a [protocol.Message] stands for.
type Payload struct {
	Tensors   map[string]tensor.Tensor // contiguous
	Summaries []summary.Record
	// Lease is the memory of Tensors. Sending a message hands over one hold on it, and whoever receives a message holds it.
	Lease *pool.Lease
}

// PayloadOf returns a message's payload, which is empty if the message has none.
func PayloadOf(m protocol.Message) Payload {
	payload, _ := m.Payload.(Payload)
	return payload
}

// Bytes is the size of the tensors.
func (p Payload) Bytes() int {
	size := 0
	for _, t := range p.Tensors {
		size += t.Len() * t.DType().Size()
	}
	return size
}

// Stream is the part of a gRPC stream, of either side, that messages need.
type Stream interface {
	SendMsg(m any) error
	RecvMsg(m any) error
}

// Write sends a message. One that can never be sent goes as a Failed with the cause, which ends the run:
// breaking the stream would only have the worker connect again, and come to the same message.
func Write(stream Stream, m protocol.Message) error {
	payload, head := PayloadOf(m), encodeBody(m.Body)
	defer payload.Lease.Release()
	head.Incarnation, head.Round = m.Stamp.Incarnation, m.Stamp.Round
	data, large, err := marshal(head, payload, maxBytesOn(stream))
	if err != nil {
		failed := protocol.Failed{Reason: Reason(fmt.Errorf("%s cannot be sent: %w", describeBody(head), err))}
		return Write(stream, protocol.Message{Stamp: m.Stamp, Body: failed})
	}
	if err := stream.SendMsg(marshalled(data)); err != nil {
		return err
	}
	for _, data := range large {
		for piece := range slices.Chunk(data, chunkBytes) {
			if err := stream.SendMsg(&chunk{data: piece, lease: payload.Lease}); err != nil {
				return err
			}
		}
	}
	return nil
}

// marshal returns a message with its small tensors, and the bytes that must follow it in chunks.
func marshal(head *pb.Message, payload Payload, maxBytes int) (message []byte, large [][]byte, err error) {
	inline := 0
	add := func(name string, dtype tensor.DType, dims []int, data []byte) {
		header := encodeShape(name, dtype, dims)
		if len(data) <= maxInlineTensor && inline+len(data) <= maxInlineTotal {
			header.Data, inline = data, inline+len(data)
		} else {
			large = append(large, data)
		}
		if _, tooLarge := tensor.SizeOf(dtype, dims...); tooLarge != nil {
			err = fmt.Errorf("%q: %w", name, tooLarge)
		}
		head.Tensors = append(head.Tensors, header)
	}
	for name, t := range payload.Tensors {
		add(name, t.DType(), t.Dims(), t.Bytes())
	}
	if len(payload.Summaries) > 0 {
		data, err := encodeSummaries(payload.Summaries)
		if err != nil {
			return nil, nil, err
		}
		add(summariesName, tensor.Uint8, []int{len(data)}, data)
	}
	if err != nil {
		return nil, nil, err
	}
	if message, err = proto.Marshal(head); err != nil {
		return nil, nil, err
	}
	return message, large, checkMessage(message, head, maxBytes)
}

// Read receives a message. A heartbeat has no body.
func Read(stream Stream, buffers *pool.Buffers) (protocol.Message, error) {
	var head pb.Message
	if err := stream.RecvMsg(&head); err != nil {
		return protocol.Message{}, err
	}
	var payload Payload
	if len(head.GetTensors()) > 0 {
		payload = Payload{Tensors: map[string]tensor.Tensor{}, Lease: buffers.Lease()}
	}
	for _, header := range head.GetTensors() {
		name := header.GetName()
		if _, twice := payload.Tensors[name]; twice || name == summariesName && payload.Summaries != nil {
			return protocol.Message{}, fmt.Errorf("a message holds %.40q twice", name)
		}
		t, err := readTensor(stream, header, payload.Lease)
		if err == nil && name == summariesName {
			payload.Summaries, err = decodeSummaries(t.Bytes())
		} else if err == nil {
			payload.Tensors[name] = t
		}
		if err != nil {
			return protocol.Message{}, err
		}
	}
	stamp := protocol.Stamp{Incarnation: head.GetIncarnation(), Round: head.GetRound()}
	return protocol.Message{Stamp: stamp, Body: decodeBody(&head), Payload: payload}, nil
}

func encodeShape(name string, dtype tensor.DType, dims []int) *pb.Tensor {
	return &pb.Tensor{Name: name, Dtype: dtype.String(), Dims: convert(dims, func(dim int) int64 { return int64(dim) })}
}

func decodeShape(header *pb.Tensor) (dtype tensor.DType, dims []int, size int, err error) {
	if dtype, err = tensor.ParseDType(header.GetDtype()); err != nil {
		return 0, nil, 0, err
	}
	if len(header.GetDims()) > tensor.MaxRank {
		return 0, nil, 0, fmt.Errorf("a tensor has rank %d", len(header.GetDims()))
	}
	dims = convert(header.GetDims(), func(dim int64) int { return int(dim) })
	size, err = tensor.SizeOf(dtype, dims...)
	return dtype, dims, size, err
}

func readTensor(stream Stream, header *pb.Tensor, lease *pool.Lease) (tensor.Tensor, error) {
	dtype, dims, size, err := decodeShape(header)
	data := header.GetData()
	if err == nil && len(data) == 0 && size > 0 {
		data, err = readChunks(size, lease, func(into []byte) error { return stream.RecvMsg(&chunk{data: into}) })
	}
	if err != nil {
		return tensor.Tensor{}, err
	}
	return tensor.FromBytes(dtype, data, dims...)
}

// readChunks returns size bytes of the lease, which fill has read a chunk at a time.
func readChunks(size int, lease *pool.Lease, fill func(chunk []byte) error) (data []byte, err error) {
	var first [][]byte // until enough has arrived to allocate the whole
	data = lease.Recycled(size)
	for have := 0; have < size && err == nil; have += chunkBytes {
		if data == nil && have+chunkBytes < size/allocateAfter {
			first = append(first, make([]byte, chunkBytes))
			err = fill(first[len(first)-1])
			continue
		}
		if data == nil {
			data = lease.Bytes(size)
			for i, chunk := range first {
				copy(data[i*chunkBytes:], chunk)
			}
		}
		err = fill(data[have:min(have+chunkBytes, size)])
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF // io.EOF is a peer that left between messages
	}
	return data, err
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
