package worker

import (
	"context"
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/internal/checkpointfile"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/workerstate"
)

// copies are the streams of the state that a worker sends and reads, from one DropCopies to the next.
// Only the running task uses them, or the loop between two tasks. The loop may drop them at any time.
type copies struct {
	session *session
	ctx     context.Context //nolint:containedctx // the lifetime of the streams
	drop    context.CancelFunc

	feeds map[protocol.CopyID]*feed // that this worker sends

	source source
}

// source is the copy of the last Load. Totals may follow on it, until it is closed.
type source struct {
	id     protocol.CopyID
	stream *transport.Stream // nil once it is closed
	hangUp context.CancelFunc
}

func (s *source) close() {
	if s.stream != nil {
		s.hangUp()
		s.stream = nil
	}
}

func (s *source) fail(err error) error {
	s.close()
	return copyError{s.id, err}
}

func (s *session) newCopies() *copies {
	c := &copies{session: s, feeds: map[protocol.CopyID]*feed{}}
	c.ctx, c.drop = context.WithCancel(s.client.Link.Context())
	return c
}

// A copyError is the fault of a copy's connection, and not of the program.
type copyError struct {
	id  protocol.CopyID
	err error
}

func (e copyError) Error() string { return e.err.Error() }

func (e copyError) report() protocol.CopyFailed {
	return protocol.CopyFailed{Copy: e.id, Reason: wire.Reason(e.err)}
}

// load reads a copy straight into the program's state.
func (c *copies) load(order protocol.Load, program Program) (protocol.Loaded, error) {
	opening := wire.Opening{Purpose: wire.FetchCopy, Copy: order.Copy}
	stream, err := c.session.openStream(c.ctx, order.From, opening, &c.session.copied)
	if err != nil {
		return protocol.Loaded{}, copyError{order.Copy, err}
	}
	reading, hangUp := context.WithCancel(c.ctx)
	c.source = source{order.Copy, stream, hangUp}
	c.session.background.Go(func() { // no step waits for the connection to close
		<-reading.Done()
		stream.Close()
	})
	loaded, err := program.Load(order.Step, stream)
	if _, broken := errors.AsType[*checkpointfile.StreamError](err); broken {
		return loaded, c.source.fail(err)
	}
	return loaded, err
}

// takeTotal returns the total of a Commit, and gives each of the task's feeds a copy.
// A joiner reads one total at a time, so those that it has yet to apply stay with the sender.
func (c *copies) takeTotal(task workerstate.Run) (wire.Payload, error) {
	total := task.Message
	if commit, _ := total.Body.(protocol.Commit); commit.Fed {
		var err error
		if total, err = c.readTotal(total.Stamp); err != nil {
			return wire.Payload{}, c.source.fail(err)
		}
	} else {
		c.source.close()
	}
	return wire.PayloadOf(total), c.feed(task.Feeds, total)
}

func (c *copies) readTotal(due protocol.Stamp) (protocol.Message, error) {
	if c.source.stream == nil {
		return protocol.Message{}, errors.New("this worker has no feed")
	}
	total, err := wire.Read(wire.AsMessages(c.source.stream), c.session.worker.config.Buffers)
	if _, commits := total.Body.(protocol.Commit); err == nil && (!commits || total.Stamp != due) {
		err = errors.New("something else came")
	}
	if err != nil {
		return total, fmt.Errorf("reading the total of round %d: %w", due.Round, err)
	}
	return total, nil
}
