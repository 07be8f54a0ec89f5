package replica

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"

	"github.com/lockstep/lockstep/internal/pool"
	"github.com/lockstep/lockstep/internal/wire"
	"github.com/lockstep/lockstep/internal/wire/pb"
	"google.golang.org/grpc"
)

// mailboxSize lets the streams be read while the program computes. When it is full, senders wait.
const mailboxSize = 1024

// peers is a worker's streams to and from other workers, for the direct exchange. Each carries packets one way.
type peers struct {
	pb.UnimplementedPeerServer

	address string // where others reach us
	buffers *pool.Buffers
	mailbox chan mail
	links   map[string]*wire.Link // outgoing, by address; for the goroutine that reads the mailbox

	ctx     context.Context //nolint:containedctx // the lifetime of all streams
	cancel  context.CancelFunc
	server  *grpc.Server
	running sync.WaitGroup
}

// mail is a packet from any peer, or else the end of our stream to one.
type mail struct {
	packet  wire.Packet
	address string
	err     error
}

func listenForPeers(ctx context.Context, local netip.AddrPort, buffers *pool.Buffers) (*peers, error) {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(local))
	if err != nil {
		return nil, err
	}
	p := &peers{
		address: listener.Addr().String(), buffers: buffers, server: wire.NewServer(),
		mailbox: make(chan mail, mailboxSize), links: map[string]*wire.Link{},
	}
	p.ctx, p.cancel = context.WithCancel(ctx)
	pb.RegisterPeerServer(p.server, p)
	p.running.Go(func() { _ = p.server.Serve(listener) }) // it ends with Stop
	return p, nil
}

// Exchange serves one incoming stream. A blocked read of it ends only when this returns, so another goroutine reads.
func (p *peers) Exchange(stream pb.Peer_ExchangeServer) error {
	ctx, cancel := context.WithCancelCause(p.ctx)
	defer cancel(nil)
	link := wire.NewLink(ctx, cancel, stream, p.buffers)
	p.running.Go(func() {
		defer link.Wait()
		for packet, err := link.Receive(); err == nil; packet, err = link.Receive() {
			p.post(mail{packet: packet})
		}
	})
	<-ctx.Done()
	return nil
}

func (p *peers) post(m mail) {
	select {
	case p.mailbox <- m:
	case <-p.ctx.Done():
	}
}

// send never blocks. If the packet cannot be delivered, the mailbox hears of it.
func (p *peers) send(address string, packet wire.Packet) {
	if p.links[address] == nil {
		p.links[address] = p.connect(address)
	}
	p.links[address].Send(packet)
}

func (p *peers) connect(address string) *wire.Link {
	ctx, cancel := context.WithCancelCause(p.ctx)
	conn, err := wire.NewClient(address, wire.DialersOf(ctx).Peer)
	link := wire.NewLink(ctx, cancel, lateStream(sync.OnceValues(func() (wire.Stream, error) {
		if err != nil {
			return nil, err
		}
		return pb.NewPeerClient(conn).Exchange(ctx)
	})), p.buffers)
	p.running.Go(func() {
		_, ended := link.Receive() // only heartbeats come this way
		if ended == nil || errors.Is(ended, io.EOF) {
			ended = errors.New("it hung up")
		}
		cancel(ended)
		if conn != nil {
			_ = conn.Close() // fails only if it is closed already
		}
		link.Wait()
		p.post(mail{address: address, err: ended})
	})
	return link
}

func (p *peers) close() {
	p.cancel()
	p.server.Stop()
	p.running.Wait()
}

// lateStream opens on first use, on the link's goroutines, so that connecting holds up no computing.
type lateStream func() (wire.Stream, error)

func (open lateStream) SendMsg(m any) error {
	stream, err := open()
	if err != nil {
		return err
	}
	return stream.SendMsg(m)
}

func (open lateStream) RecvMsg(m any) error {
	stream, err := open()
	if err != nil {
		return err
	}
	return stream.RecvMsg(m)
}
