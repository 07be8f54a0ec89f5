package wire

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Whatever a peer sends, reading a message allocates at most [AllocationBound] of the bytes that have arrived.
// The size of a model is not limited, so the bound is a multiple and no fixed number.
const (
	// maxExpansion covers the smallest things, such as empty tensors and summaries, whose Go form is the largest.
	// A tensor's own bytes cost about allocateAfter times their number at worst, and once when they all come.
	maxExpansion = 128
	// headerAllowance is what a header alone can claim, with room for the pool's rounding.
	headerAllowance = (allocateAfter + 2) * chunkBytes
	// maxFields keeps the 4 MiB that gRPC allows a message from growing to hundreds when decoded.
	// The state of protocol.MaxTensors tensors has 74,000, and the most scattered assignment 98,000.
	maxFields = 1 << 17
)

// A message to a server may have gRPC's usual 4 MiB. A reply may have more, for a job's settings or a reader's answer.
const (
	MaxRequestBytes = 4 << 20
	MaxReplyBytes   = 1 << 30
)

// maxBytesOn is the largest message that the stream's other side accepts.
func maxBytesOn(stream Stream) int {
	if _, replies := stream.(grpc.ServerStream); replies {
		return MaxReplyBytes
	}
	return MaxRequestBytes
}

// checkMessage holds a marshalled message to the limits of its receiver.
func checkMessage(data []byte, message *pb.Message, maxBytes int) error {
	if len(data) > maxBytes {
		return fmt.Errorf("a message has %d bytes, and may have %d", len(data), maxBytes)
	}
	return checkFieldCount(data, message.ProtoReflect().Descriptor())
}

// describeBody names a message by its kind and its longest list, which is the likely reason why it is too large.
func describeBody(message *pb.Message) string {
	whole := message.ProtoReflect()
	kind := whole.WhichOneof(whole.Descriptor().Oneofs().ByName("body"))
	if kind == nil {
		return "a message"
	}
	longest, list := 1, ""
	whole.Get(kind).Message().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		length := 0
		if field.IsMap() {
			length = value.Map().Len()
		} else if field.IsList() {
			length = value.List().Len()
		}
		if length > longest {
			longest, list = length, fmt.Sprintf(" with %d %s", length, field.Name())
		}
		return true
	})
	return fmt.Sprintf("the message %s%s", kind.Message().Name(), list)
}

// AllocationBound is the most memory that is allocated to read a message of which so many bytes have arrived.
func AllocationBound(received int) uint64 { return headerAllowance + maxExpansion*uint64(received) }

func checkFieldCount(data []byte, message protoreflect.MessageDescriptor) error {
	// A field has two bytes at least, so the messages of a usual step need no counting.
	if len(data) > 2*maxFields && countFields(data, message) > maxFields {
		return fmt.Errorf("a message has over %d fields", maxFields)
	}
	return nil
}

// countFields includes nested fields, and stops at what is malformed, as decoding will.
func countFields(data []byte, message protoreflect.MessageDescriptor) int {
	count := 0
	for ; len(data) > 0; count++ {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			break
		}
		if field := message.Fields().ByNumber(number); field != nil && field.Message() != nil && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(data)
			inner, _ := protowire.ConsumeBytes(data[tagSize:])
			count += countFields(inner, field.Message())
		}
		data = data[size:]
	}
	return count
}
