package wire

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

// PieceBytes is the most that one gRPC message of a byte stream has. gRPC recycles buffers of just this size.
const PieceBytes = 32 << 10

// AsBytes makes a byte stream of a gRPC stream. One goroutine may read while another writes.
func AsBytes(stream Stream) io.ReadWriter { return &byteStream{stream: stream} }

type byteStream struct {
	stream Stream
	unread mem.Reader
}

func (b *byteStream) Read(p []byte) (int, error) {
	for b.unread.Remaining() == 0 {
		var next piece
		if err := b.stream.RecvMsg(&next); err != nil {
			return 0, err
		}
		b.unread.Reset(next.data)
		next.data.Free()
	}
	return b.unread.Read(p)
}

// Write copies p, as gRPC writes a message only after it has taken it.
func (b *byteStream) Write(p []byte) (written int, err error) {
	for data := range slices.Chunk(p, PieceBytes) {
		if err := b.stream.SendMsg(&piece{mem.BufferSlice{mem.Copy(data, mem.DefaultBufferPool())}}); err != nil {
			return written, err
		}
		written += len(data)
	}
	return written, nil
}

// AsMessages lets [Write] and [Read] use a byte stream. Each message follows its length in four bytes, and chunks are bare.
func AsMessages(bytes io.ReadWriter) Stream { return messageStream{bytes} }

type messageStream struct{ bytes io.ReadWriter }

func (s messageStream) SendMsg(m any) error {
	switch m := m.(type) {
	case *chunk:
		_, err := s.bytes.Write(m.data)
		return err
	case proto.Message:
		data, err := proto.MarshalOptions{}.MarshalAppend(binary.BigEndian.AppendUint32(nil, uint32(proto.Size(m))), m)
		if err == nil {
			_, err = s.bytes.Write(data)
		}
		return err
	default:
		return fmt.Errorf("cannot send a %T", m)
	}
}

func (s messageStream) RecvMsg(m any) error {
	switch m := m.(type) {
	case *chunk:
		_, err := io.ReadFull(s.bytes, m.data)
		return err
	case proto.Message:
		var length uint32
		if err := binary.Read(s.bytes, binary.BigEndian, &length); err != nil {
			return err
		} else if length > MaxRequestBytes {
			return fmt.Errorf("a message has %d bytes, and may have %d", length, MaxRequestBytes)
		}
		data := make([]byte, length)
		if _, err := io.ReadFull(s.bytes, data); err != nil {
			return err
		}
		return proto.Unmarshal(data, m)
	default:
		return fmt.Errorf("cannot receive a %T", m)
	}
}
