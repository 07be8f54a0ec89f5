package wire

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Whatever a peer sends, reading a packet allocates at most [AllocationBound] of the bytes that have arrived.
// The size of a model is not limited, so the bound is a multiple and no fixed number.
const (
	// maxExpansion covers the smallest things, such as empty tensors and summaries, whose Go form is the largest.
	// A tensor's own bytes cost about earnestShare times their number at worst, and once when they all come.
	maxExpansion = 128
	// onTrust is what a header alone can claim, with room for the pool's rounding.
	onTrust = (earnestShare + 2) * chunkBytes
	// maxFields keeps the 4 MiB that gRPC allows a message from growing to hundreds when decoded.
	// The state of reduce.MaxTensors tensors has 74,000, and the most scattered assignment 98,000.
	maxFields = 1 << 17
)

// AllocationBound is the most memory that is allocated to read a packet of which so many bytes have arrived.
func AllocationBound(received int) uint64 { return onTrust + maxExpansion*uint64(received) }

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
