package replica

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/discovery"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"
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
	lender    *wire.Lender
	links     map[string]*peerLink // outgoing, by address; for the goroutine that reads the mailbox
	relays    int                  // exchanges that were given up; for the same goroutine
	reached   atomic.Bool          // some peer has opened a stream to us

	ctx     context.Context //nolint:containedctx // the lifetime of all streams
	cancel  context.CancelFunc
	server  *grpc.Server
	running sync.WaitGroup
}

// peerLink is our stream to one peer.
type peerLink struct {
	*wire.Link
	near    bool        // it goes through a Unix socket
	borrows atomic.Bool // the peer can read our memory
	opened  atomic.Bool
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
		mailbox: make(chan mail, mailboxSize), links: map[string]*peerLink{}, lender: wire.NewLender(),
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

func (p *peers) newClient(address string) (conn *grpc.ClientConn, near bool, err error) {
	if _, err := os.Lstat(p.socketOf(address)); p.socketDir != "" && err == nil {
		conn, err = wire.NewSocketClient(p.socketOf(address))
		return conn, true, err
	}
	conn, err = wire.NewClient(address, p.security, wire.DialersOf(p.ctx).Peer)
	return conn, false, err
}

// Exchange serves one incoming stream. A blocked read of it ends only when this returns, so another goroutine reads.
func (p *peers) Exchange(stream pb.Peer_ExchangeServer) error {
	p.reached.Store(true)
	ctx, cancel := context.WithCancelCause(p.ctx)
	defer cancel(nil)
	link := wire.NewLink(ctx, cancel, stream, p.buffers)
	from, _ := peer.FromContext(stream.Context())
	_, near := from.LocalAddr.(*net.UnixAddr)
	p.running.Go(func() {
		defer link.Wait()
		borrowing := false
		for packet, err := link.Receive(); err == nil; packet, err = link.Receive() {
			share := packet.GetShare()
			if near && !borrowing && share.GetPledge() != nil && wire.CheckPledge(share.GetPledge()) == nil {
				link.Send(wire.Packet{Message: &pb.Message{Body: &pb.Message_Borrow{Borrow: &pb.Borrow{}}}})
				borrowing = true
			}
			if len(share.GetLent()) > 0 && !borrowing {
				cancel(errors.New("it lent memory that was not asked for"))
				return
			}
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

// unanswered names a peer to which an earlier exchange began to connect, so far in vain.
// Dropped packets take seconds to become an error, and no step should wait for that twice.
func (p *peers) unanswered(addresses []string) error {
	for _, address := range addresses {
		if link := p.links[address]; link != nil && !link.opened.Load() {
			return fmt.Errorf("cannot reach %s: no answer", address)
		}
	}
	return nil
}

// send never blocks. If the share cannot be delivered, the mailbox hears of it.
// Its tensors must stay alive and unchanged until the lender recalls them.
func (p *peers) send(address string, packet wire.Packet) {
	if p.links[address] == nil {
		p.links[address] = p.connect(address)
	}
	link, share := p.links[address], packet.GetShare()
	if link.near {
		share.Pledge = p.lender.Pledge()
	}
	if link.near && link.borrows.Load() {
		share.Lent, packet.Tensors = wire.Lend(packet.Tensors), nil
	}
	link.Send(packet)
}

func (p *peers) connect(address string) *peerLink {
	ctx, cancel := context.WithCancelCause(p.ctx)
	conn, near, err := p.newClient(address)
	link := &peerLink{near: near}
	link.Link = wire.NewLink(ctx, cancel, lateStream(sync.OnceValues(func() (wire.Stream, error) {
		if err != nil {
			return nil, err
		}
		stream, err := pb.NewPeerClient(conn).Exchange(ctx)
		link.opened.Store(err == nil)
		return stream, err
	})), p.buffers)
	p.running.Go(func() {
		answer, ended := link.Receive()
		if answer.GetBorrow() != nil {
			link.borrows.Store(true)
			_, ended = link.Receive() // only heartbeats follow
		}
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
