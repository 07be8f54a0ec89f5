package transport

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/lockstep/lockstep/internal/network/wire"
)

// The answers to an opening.
const (
	sendBytes byte = iota
	shareMemory
)

// A Stream carries bytes on a connection of its own, so that no step's message waits behind them.
// One goroutine may read while another writes. It has no heartbeats: the planner gives up a copy that stalls.
type Stream struct {
	io.ReadWriter

	ctx      context.Context //nolint:containedctx // the stream's lifetime; reads and writes end with it
	cancel   context.CancelCauseFunc
	sameHost bool

	closeWrite func() error // nil where the other end needs no EOF
	release    func()       // nil where the end of ctx frees everything
}

func newStream(ctx context.Context) *Stream {
	s := &Stream{}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	return s
}

// open calls connect, which sets the stream's ReadWriter, and returns once the other end has answered the opening.
func (s *Stream) open(opening wire.Opening, connect func() error) (*Stream, error) {
	defer time.AfterFunc(connectTimeout, func() { s.cancel(errNoAnswer) }).Stop()
	err := connect()
	if err == nil {
		_, err = ask(s, opening)
	}
	if err != nil {
		defer s.Close()
		return nil, cmp.Or(context.Cause(s.ctx), err)
	}
	return s, nil
}

func ask(conn io.ReadWriter, opening wire.Opening) (byte, error) {
	var answer [1]byte
	err := wire.WriteOpening(conn, opening)
	if err == nil {
		_, err = io.ReadFull(conn, answer[:])
	}
	return answer[0], err
}

// Context ends when the stream is closed. For a stream that was accepted, it also ends when the other end hangs up.
func (s *Stream) Context() context.Context { return s.ctx }

// Finish follows the last write. It waits for the other end to hang up, since Close may lose what is on its way.
func (s *Stream) Finish() {
	if s.closeWrite == nil {
		<-s.ctx.Done()
	} else if s.closeWrite() == nil {
		_, _ = io.Copy(io.Discard, s) // the reader is the one to say whether it has everything
	}
}

// Close ends the stream. Any goroutine may call it, and more than once.
func (s *Stream) Close() {
	if s.cancel(nil); s.release != nil {
		s.release()
	}
}
