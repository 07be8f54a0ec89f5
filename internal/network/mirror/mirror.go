// Package mirror copies a run from its leader's folder into a standby's.
//
// The standby asks, and the leader answers from what is on its disk. So nothing is ever queued for a standby,
// and one that is slow or dead holds up only the goroutine that answers it.
package mirror

import (
	"bufio"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"io"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/network/discovery"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

type subject int

const (
	aboutRun subject = iota
	aboutUpdate
	aboutInput
	aboutCheckpoint
)

// A request is one line of JSON, which any release can read.
type request struct {
	Protocol int
	Subject  subject
	// These are what the standby has already, for an update.
	Step, Events int64
	SHA256       string // of an input
}

// A reply is in gob, and has the field of its request's subject. The bytes of a file follow it.
type reply struct {
	Refusal string
	Run     Run
	Update  update
}

// Run is what a standby needs before it can make its folder.
type Run struct {
	ID  string
	Job []byte // as JSON
	// Outputs says that the leader's caller takes the replicas' outputs, which no folder holds.
	Outputs bool
}

// Check refuses a standby that could not deliver the run's result.
func (r Run) Check(takesOutputs bool) error {
	if r.Outputs && !takesOutputs {
		return errors.New("this job cannot have a standby: its result goes to a file or a caller of the leader's, and not into the run's folder")
	}
	return nil
}

// An update brings a standby's database closer to its leader's.
type update struct {
	Step       int64 // up to which Points has all that the standby lacks
	Points     []summary.Point
	MorePoints bool
	Events     [][]byte
	MoreEvents bool

	Members    []string
	Status     store.Status
	Checkpoint int64 // the step of the leader's newest
	Result     *store.Result
	Final      bool // the leader stores nothing more
}

// A RefusedError is the leader's word on why it cannot answer.
type RefusedError string

func (e RefusedError) Error() string { return "the leader says: " + string(e) }

// A brokenError is the fault of a connection, and not of either folder.
type brokenError struct{ error }

func (e brokenError) Unwrap() error { return e.error }

// A Remote is another coordinator.
type Remote struct {
	Coordinator discovery.Coordinator
	Credentials transport.Credentials
}

// Describe asks for the run. The error is a [RefusedError] if the other side has another release.
func (r Remote) Describe(ctx context.Context) (Run, error) {
	c, err := r.connect(ctx)
	if err != nil {
		return Run{}, err
	}
	defer c.close()
	answer, err := c.ask(request{Subject: aboutRun})
	if err == nil && answer.Run.ID != r.Coordinator.Run {
		err = brokenError{errors.New("another run has its port now")}
	}
	return answer.Run, err
}

// A connection carries requests, one at a time. Read returns the bytes of a file that was asked for.
type connection struct {
	stream  *transport.Stream
	in      *bufio.Reader // gob reads no further than a reply from this
	replies *gob.Decoder
}

func (r Remote) connect(ctx context.Context) (*connection, error) {
	stream, err := discovery.Reach(r.Coordinator, func(address string) (*transport.Stream, error) {
		return transport.OpenStream(ctx, address, r.Credentials, wire.Opening{Purpose: wire.Mirror}, new(atomic.Int64))
	})
	if err != nil {
		return nil, brokenError{err}
	}
	in := bufio.NewReaderSize(stream, wire.PieceBytes)
	return &connection{stream, in, gob.NewDecoder(in)}, nil
}

func (c *connection) ask(r request) (answer reply, err error) {
	r.Protocol = protocol.Version
	if err = json.NewEncoder(c.stream).Encode(r); err == nil {
		err = c.replies.Decode(&answer)
	}
	if err != nil {
		return reply{}, brokenError{err}
	} else if answer.Refusal != "" {
		return reply{}, RefusedError(answer.Refusal)
	}
	return answer, nil
}

func (c *connection) Read(p []byte) (int, error) {
	n, err := c.in.Read(p)
	if errors.Is(err, io.EOF) { // the reader knows a file's size, and asks for no more
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		err = brokenError{err}
	}
	return n, err
}

func (c *connection) close() { c.stream.Close() }
