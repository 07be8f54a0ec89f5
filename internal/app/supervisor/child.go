package supervisor

import (
	"fmt"
	"io"
	"os"
	"runtime/metrics"
	"slices"

	"github.com/lockstep/lockstep/replica"
)

// The supervisor passes these hidden flags to the worker command.
const (
	// ExitOnEOFFlag marks a supervised worker, which must call [ExitOnEOF] on its standard input.
	ExitOnEOFFlag = "lifeline"
	// SocketsFlag names a private folder for the Unix sockets that connect the workers.
	SocketsFlag = "sockets"
)

const (
	// estimateFormat is the line on which a worker prints how many bytes of memory it expects to need.
	estimateFormat = "lockstep-memory: %d\n"
	// gradientCopies is the measured memory of a step's partial sums and packed weights, as a multiple of the weights' size.
	gradientCopies = 3
)

// ExitOnEOF ends this process when stdin closes. Only the launcher holds the other end of the pipe,
// so the pipe closes however the launcher ends.
//
// It does not wait for the current step, which may take minutes. Nothing is lost, because the run has all that a worker holds.
func ExitOnEOF(stdin io.Reader) {
	_, _ = io.Copy(io.Discard, stdin)
	os.Exit(0)
}

// WithMemoryEstimate returns a factory that also prints how much memory the worker expects to need.
// The supervisor quotes the estimate if the worker runs out of memory. The estimate is the heap once
// the data and the state are loaded, plus a copy of the state for checkpoints, plus the gradients.
func WithMemoryEstimate(factory replica.Factory, stdout io.Writer) replica.Factory {
	return func(spec replica.Spec) (replica.Program, error) {
		program, err := factory(spec)
		if err != nil {
			return program, err
		}
		heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		metrics.Read(heap)
		need := heap[0].Value.Uint64()
		for name, t := range program.State {
			size := uint64(t.Len() * t.DType().Size())
			need += size
			if program.Weights == nil || slices.Contains(program.Weights, name) {
				need += gradientCopies * size
			}
		}
		_, _ = fmt.Fprintf(stdout, estimateFormat, need) // The estimate only improves an error message.
		return program, nil
	}
}
