package coordinator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol/planner"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	maxName    = 128 // runes of a worker's name that are kept
	maxAddress = 300 // bytes of a HOST:PORT, which the run stores again with every batch
)

// server turns each worker's stream into arrivals for the loop.
//
// A stream makes the coordinator allocate no more than [wire.AllocationBound] of the bytes that it has
// brought, but for a Concat's row splits, which take 8 bytes for each of the job's replicas.
type server struct {
	pb.UnimplementedCoordinatorServer

	name     string // of the coordinator, as gossip knows it
	inputs   inputs
	buffers  *pool.Buffers
	arrivals chan arrival
	closed   chan struct{} // nobody takes arrivals any more
	lastID   atomic.Int64
}

// peer is one worker's stream.
type peer struct {
	id    planner.WorkerID
	hello *pb.Hello
	link  *wire.Link
	drop  context.CancelCauseFunc

	circle  *planner.Circle // the last that it was told of
	effort  effort
	greeted bool
	synced  bool // its address is on disk
	ready   bool // it has built its program, and the planner knows of it
}

// arrival is a packet from a peer, its Hello first, or else the end of its stream.
type arrival struct {
	from   *peer
	packet wire.Packet
	err    error
}

// Attach serves one stream. A blocked read of it ends only when this returns, so another goroutine reads.
func (s *server) Attach(stream pb.Coordinator_AttachServer) error {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(stream.Context()))
	defer cancel(nil)
	p := &peer{id: planner.WorkerID(s.lastID.Add(1)), link: wire.NewLink(ctx, cancel, stream, s.buffers), drop: cancel}
	go s.read(p)
	select {
	case <-ctx.Done():
	case <-s.closed:
		cancel(errors.New("the coordinator has stopped"))
	}
	return status.Error(codes.Unavailable, context.Cause(ctx).Error())
}

func (s *server) read(p *peer) {
	packet, err := p.link.Receive()
	if err != nil {
		return
	}
	if p.hello = packet.GetHello(); p.hello.GetCoordinator() != s.name {
		p.drop(errors.New("another coordinator has this port now"))
		return
	}
	for {
		select {
		case s.arrivals <- arrival{from: p, packet: packet, err: err}:
		case <-s.closed:
			return
		}
		if err != nil {
			return
		}
		packet, err = p.link.Receive()
	}
}

func (p *peer) name() string { return fmt.Sprintf("%.*s", maxName, p.hello.GetName()) }

// mismatch says why the worker cannot give this coordinator's bits, if so.
func (p *peer) mismatch() string {
	switch {
	case p.hello.GetProtocol() != wire.ProtocolVersion:
		return fmt.Sprintf("the worker speaks protocol %d, and the coordinator %d", p.hello.GetProtocol(), wire.ProtocolVersion)
	case p.hello.GetArithmetic() != kernel.ArithmeticVersion:
		return fmt.Sprintf("the worker has arithmetic version %d, and the coordinator %d", p.hello.GetArithmetic(), kernel.ArithmeticVersion)
	case len(p.hello.GetGossip()) > maxAddress:
		return fmt.Sprintf("the worker's address has %d bytes", len(p.hello.GetGossip()))
	default:
		return ""
	}
}

func (p *peer) send(stamp planner.Stamp, packet wire.Packet) {
	packet.Incarnation, packet.Turn = stamp.Incarnation, stamp.Turn
	p.link.Send(packet)
}

func (p *peer) sayFarewell(outcome pb.Farewell_Outcome, reason string) {
	p.link.Send(wire.Packet{Message: &pb.Message{Body: &pb.Message_Farewell{Farewell: &pb.Farewell{Outcome: outcome, Reason: reason}}}})
}

// reasonForLeaving puts the end of a stream in a few words.
func reasonForLeaving(err error) string {
	if code := status.Code(err); errors.Is(err, io.EOF) || code == codes.Canceled || code == codes.Unavailable {
		return "its stream closed"
	}
	return err.Error()
}
