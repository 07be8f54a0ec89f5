package replica

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"google.golang.org/grpc"
)

const (
	// greetingTimeout moves on from a coordinator that accepts a connection and says nothing.
	greetingTimeout = 5 * time.Second
	// inboxSize is room for all that the planner sends to a worker that is behind.
	inboxSize = 4096
)

// session is one stream to a coordinator.
type session struct {
	*worker
	ctx    context.Context //nolint:containedctx // the stream's lifetime
	cancel context.CancelCauseFunc
	conn   *grpc.ClientConn
	link   *wire.Link

	inbox chan wire.Packet
	// later counts the totals and states in the inbox. Any of them means that
	// the round in hand has been finished by others.
	later    atomic.Int32
	farewell *pb.Farewell // set by receive
	failure  error        // of the program; nothing is computed after it

	circle   *pb.Circle    // the last that the coordinator described
	exchange *exchange     // under way, if any
	early    []wire.Packet // from peers, for another turn than the exchange's

	final bool // the worker is not to attach again
}

// attach opens a stream, and returns once the coordinator has answered the greeting.
func (w *worker) attach(ctx context.Context, coordinator, address string) (*session, error) {
	conn, err := wire.NewClient(address, w.security, wire.DialersOf(ctx).Coordinator)
	if err != nil {
		return nil, err
	}
	s := &session{worker: w, conn: conn, inbox: make(chan wire.Packet, inboxSize)}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	timeout := time.AfterFunc(greetingTimeout, func() { s.cancel(errors.New("no answer")) })
	defer timeout.Stop()
	if err := s.greet(coordinator); err != nil {
		s.cancel(err)
		s.hangUp()
		return nil, context.Cause(s.ctx)
	}
	return s, nil
}

func (s *session) greet(coordinator string) error {
	stream, err := pb.NewCoordinatorClient(s.conn).Attach(s.ctx)
	if err != nil {
		return err
	}
	s.link = wire.NewLink(s.ctx, s.cancel, stream, s.buffers)
	s.link.Send(wire.Packet{Message: &pb.Message{Body: &pb.Message_Hello{Hello: &pb.Hello{
		Protocol: wire.ProtocolVersion, Arithmetic: kernel.ArithmeticVersion, Coordinator: coordinator, Gossip: s.member.Address(),
		Name: s.config.Name, Pid: int64(os.Getpid()), Threads: int64(s.threads.Threads()), Kernel: s.threads.Kernel(),
		Peer: s.peers.address,
	}}}})
	answer, err := s.link.Receive()
	if err == nil {
		s.take(answer)
	}
	return err
}

// serve follows the coordinator's orders until the stream ends.
func (s *session) serve() error {
	var receiver sync.WaitGroup
	receiver.Go(s.receive)
	defer receiver.Wait()
	defer s.hangUp()
	defer s.endExchange()
	for {
		select {
		case m := <-s.peers.mailbox:
			s.open(m)
		case order, more := <-s.inbox:
			if !more {
				return s.ending()
			}
			if overtakes(order) {
				s.later.Add(-1)
			}
			if s.ctx.Err() == nil && s.failure == nil {
				s.obey(order)
			}
			order.Lease.Release()
		}
	}
}

// receive runs apart from the program, so that the stream is read during a long Compute.
func (s *session) receive() {
	defer close(s.inbox)
	for s.ctx.Err() == nil {
		if packet, err := s.link.Receive(); err == nil {
			s.take(packet)
		}
	}
}

func (s *session) take(packet wire.Packet) {
	if farewell := packet.GetFarewell(); farewell != nil {
		s.farewell = farewell
		s.cancel(io.EOF)
		return
	}
	if packet.GetSpare() != nil { // not by way of the inbox, which a farewell cuts short
		s.logger.Info("every replica has a host, so this worker is a spare until one leaves", "worker", s.config.Name)
		return
	}
	if overtakes(packet) {
		s.later.Add(1)
	}
	select {
	case s.inbox <- packet:
	case <-s.ctx.Done():
	}
}

func overtakes(order wire.Packet) bool { return order.GetTotal() != nil || order.GetLoad() != nil }

func (s *session) ending() error {
	s.final = s.farewell != nil || s.failure != nil
	switch outcome := s.farewell.GetOutcome(); {
	case outcome == pb.Farewell_OUTCOME_FINISHED:
		return nil
	case s.failure != nil:
		return s.failure
	case outcome == pb.Farewell_OUTCOME_REFUSED:
		return fmt.Errorf("%w: %s", ErrRefused, s.farewell.GetReason())
	case s.farewell != nil:
		return fmt.Errorf("%w: %s", ErrRunFailed, s.farewell.GetReason())
	default:
		return context.Cause(s.ctx)
	}
}

func (s *session) hangUp() {
	s.cancel(io.EOF)
	_ = s.conn.Close() // fails only if it is closed already
	if s.link != nil {
		s.link.Wait()
	}
}
