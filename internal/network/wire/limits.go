package wire

import (
	"fmt"
	"reflect"
	"strings"

	"google.golang.org/grpc"

	"github.com/lockstep/lockstep/internal/protocol"
)

// Whatever a peer sends, reading a message allocates at most [AllocationBound] of the bytes that have arrived.
// The size of a model is not limited, so the bound is a multiple and no fixed number.
const (
	// maxExpansion covers the smallest things, such as empty tensors and summaries, whose Go form is the largest.
	// A tensor's own bytes cost about allocateAfter times their number at worst, and once when they all come.
	maxExpansion = 128
	// headerAllowance is what a header alone can claim, with room for the pool's rounding.
	headerAllowance = (allocateAfter + 2) * chunkBytes
	// maxElements of a list or a map keep the 4 MiB that gRPC allows a message from growing to hundreds when decoded.
	maxElements = 1 << 17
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

// describeBody names a message by its kind and its longest list, which is the likely reason why it is too large.
func describeBody(body protocol.Body) string {
	longest, list := 1, ""
	for field, value := range reflect.ValueOf(body).Fields() {
		if kind := value.Kind(); (kind == reflect.Map || kind == reflect.Slice) && value.Len() > longest {
			longest, list = value.Len(), fmt.Sprintf(" with %d %s", value.Len(), strings.ToLower(field.Name))
		}
	}
	return "the message " + kindOf(body) + list
}

// AllocationBound is the most memory that is allocated to read a message of which so many bytes have arrived.
func AllocationBound(received int) uint64 { return headerAllowance + maxExpansion*uint64(received) }
