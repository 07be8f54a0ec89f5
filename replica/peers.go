package replica

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/lockstep/lockstep/internal/discovery"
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

	address   string // where others reach us
	socketDir string
	security  wire.Security
	buffers   *pool.Buffers
	mailbox   chan mail
	links     map[string]*wire.Link // outgoing, by address; for the goroutine that reads the mailbox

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

func newPeers(ctx context.Context, security wire.Security, buffers *pool.Buffers) *peers {
	p := &peers{
		security: security, buffers: buffers, server: wire.NewServer(security),
		mailbox: make(chan mail, mailboxSize), links: map[string]*wire.Link{},
	}
	p.ctx, p.cancel = context.WithCancel(ctx)
	pb.RegisterPeerServer(p.server, p)
	return p
}

func (p *peers) listen(place discovery.Place, port uint16, socketDir string) error {
	listener, address, err := place.ListenTCP(port)
	if err != nil {
		return err
	}
	p.address, p.socketDir = address.String(), socketDir
	p.running.Go(func() { _ = p.server.Serve(listener) }) // it ends with Stop
	if socketDir == "" {
		return nil
	}
	_ = os.Remove(p.socketOf(p.address)) // the port is ours, so any socket of its name is a dead worker's
	// A folder whose path is too long for a socket only costs speed: peers then find none, and use the port.
	if socket, err := net.Listen("unix", p.socketOf(p.address)); err == nil {
		p.running.Go(func() { _ = p.server.Serve(socket) })
	}
	return nil
}

// socketOf is where the worker with an address listens, if it has our folder. The name is short, as a socket's path must be.
func (p *peers) socketOf(address string) string {
	return filepath.Join(p.socketDir, strconv.FormatUint(xxhash.Sum64String(address), 36))
}

func (p *peers) newClient(address string) (*grpc.ClientConn, error) {
	if _, err := os.Lstat(p.socketOf(address)); p.socketDir != "" && err == nil {
		return wire.NewSocketClient(p.socketOf(address))
	}
	return wire.NewClient(address, p.security, wire.DialersOf(p.ctx).Peer)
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
	conn, err := p.newClient(address)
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
