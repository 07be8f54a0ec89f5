package wire

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

// chunk is a piece of a tensor. It travels as it is: inside protobuf it would
// be copied twice more and allocated each time, at half the speed.
type chunk struct {
	data  []byte
	lease *pool.Lease // of data, when sending
}

// A piece is the next bytes of a byte stream, however many the sender has written.
type piece struct{ data mem.BufferSlice }

// Codec is gRPC's codec for a Stream: protobuf for messages, and the bare bytes for chunks and pieces. Both ends know which comes next.
type Codec struct{}

// Name implements gRPC's CodecV2.
func (Codec) Name() string { return "lockstep" }

// Marshal implements gRPC's CodecV2.
func (Codec) Marshal(v any) (mem.BufferSlice, error) {
	switch v := v.(type) {
	case *chunk:
		// gRPC writes the bytes after SendMsg has returned, so it holds the lease until then.
		if mem.IsBelowBufferPoolingThreshold(len(v.data)) {
			return mem.BufferSlice{mem.Copy(v.data, mem.NopBufferPool{})}, nil
		}
		data := v.data
		return mem.BufferSlice{mem.NewBuffer(&data, releaser{v.lease.Retain()})}, nil
	case *piece:
		return v.data, nil
	case proto.Message:
		data, err := proto.Marshal(v)
		return mem.BufferSlice{mem.SliceBuffer(data)}, err
	default:
		return nil, fmt.Errorf("cannot send a %T", v)
	}
}

// Unmarshal implements gRPC's CodecV2.
func (Codec) Unmarshal(data mem.BufferSlice, v any) error {
	switch v := v.(type) {
	case *chunk:
		if data.Len() != len(v.data) {
			return fmt.Errorf("a chunk has %d bytes in place of %d", data.Len(), len(v.data))
		}
		data.CopyTo(v.data)
		return nil
	case *piece:
		data.Ref()
		v.data = data
		return nil
	case proto.Message:
		buffer := data.MaterializeToBuffer(mem.DefaultBufferPool())
		defer buffer.Free()
		return proto.Unmarshal(buffer.ReadOnlyData(), v)
	default:
		return fmt.Errorf("cannot receive a %T", v)
	}
}

// releaser poses as the pool to which gRPC returns a chunk once the chunk is written.
type releaser struct{ lease *pool.Lease }

func (releaser) Get(n int) *[]byte { return mem.NopBufferPool{}.Get(n) }
func (r releaser) Put(*[]byte)     { r.lease.Release() }
