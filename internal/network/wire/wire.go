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
	payload := PayloadOf(m)
	defer payload.Lease.Release()
	encoded, large, err := encodeWithin(m, maxBytesOn(stream))
	if err != nil {
		failed := protocol.Failed{Reason: Reason(fmt.Errorf("%s cannot be sent: %w", describeBody(m.Body), err))}
		return Write(stream, protocol.Message{Stamp: m.Stamp, Body: failed})
	}
	if err := stream.SendMsg(encoded); err != nil {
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

// encodeWithin returns a message with its small tensors, and the bytes that must follow it in chunks.
func encodeWithin(m protocol.Message, maxBytes int) (encoded *pb.Message, large [][]byte, err error) {
	var headers []Header
	payload, inline := PayloadOf(m), 0
	for name, t := range payload.Tensors {
		headers = append(headers, Header{Name: name, DType: t.DType(), Dims: t.Dims(), Data: t.Bytes()})
	}
	if data, err := EncodeSummaries(payload.Summaries); err != nil {
		return nil, nil, err
	} else if len(data) > 0 {
		headers = append(headers, Header{Name: summariesName, DType: tensor.Uint8, Dims: []int{len(data)}, Data: data})
	}
	for i, h := range headers {
		if _, err := tensor.SizeOf(h.DType, h.Dims...); err != nil {
			return nil, nil, fmt.Errorf("%q: %w", h.Name, err)
		} else if len(h.Data) <= maxInlineTensor && inline+len(h.Data) <= maxInlineTotal {
			inline += len(h.Data)
		} else {
			large, headers[i].Data = append(large, h.Data), nil
		}
	}
	if encoded, err = Encode(m, headers); err != nil {
		return nil, nil, err
	} else if size := proto.Size(encoded); size > maxBytes {
		return nil, nil, fmt.Errorf("a message has %d bytes, and may have %d", size, maxBytes)
	}
	_, _, err = Decode(encoded) // so that it fails here if it would at the receiver
	return encoded, large, err
}

// Read receives a message. A heartbeat has no body.
func Read(stream Stream, buffers *pool.Buffers) (protocol.Message, error) {
	var encoded pb.Message
	if err := stream.RecvMsg(&encoded); err != nil {
		return protocol.Message{}, err
	}
	m, headers, err := Decode(&encoded)
	if err != nil {
		return m, err
	}
	var payload Payload
	if len(headers) > 0 {
		payload = Payload{Tensors: map[string]tensor.Tensor{}, Lease: buffers.Lease()}
	}
	for _, h := range headers {
		if _, twice := payload.Tensors[h.Name]; twice || h.Name == summariesName && payload.Summaries != nil {
			return m, fmt.Errorf("a message holds %.40q twice", h.Name)
		}
		t, err := readTensor(stream, h, payload.Lease)
		if err == nil && h.Name == summariesName {
			payload.Summaries, err = DecodeSummaries(t.Bytes())
		} else if err == nil {
			payload.Tensors[h.Name] = t
		}
		if err != nil {
			return m, err
		}
	}
	m.Payload = payload
	return m, nil
}

func readTensor(stream Stream, h Header, lease *pool.Lease) (tensor.Tensor, error) {
	size, err := tensor.SizeOf(h.DType, h.Dims...)
	if err == nil && len(h.Data) == 0 && size > 0 {
		h.Data, err = readChunks(size, lease, func(into []byte) error { return stream.RecvMsg(&chunk{data: into}) })
	}
	if err != nil {
		return tensor.Tensor{}, err
	}
	return tensor.FromBytes(h.DType, h.Data, h.Dims...)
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

// EncodeSummaries returns records as bytes. Two such lists, end to end, are a list too.
func EncodeSummaries(records []summary.Record) (data []byte, err error) {
	var one []byte
	for _, record := range records {
		if one, err = record.AppendBinary(one[:0]); err != nil {
			return nil, err
		}
		data = append(binary.AppendUvarint(data, uint64(len(one))), one...)
	}
	return data, nil
}

// DecodeSummaries is the inverse of EncodeSummaries.
func DecodeSummaries(data []byte) ([]summary.Record, error) {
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
