package transport

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/network/sharedmem"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/workerstate"
)

// tlsWriteBytes joins TLS records, which have 16 KiB at most, into one system call.
const tlsWriteBytes = 256 << 10

// helloGuard is never revoked, so a peer can always try whether it may read this process's memory.
var helloGuard = sharedmem.NewGuard()

// A peerLink is this worker's connection to one peer.
type peerLink struct {
	outbox    *Outbox[peerMessage]
	ctx       context.Context //nolint:containedctx // the link's lifetime
	cancel    context.CancelFunc
	connected atomic.Bool
	used      bool // in the all-reduce under way
	overdue   bool // an earlier all-reduce has waited for the connection in vain
}

type peerMessage struct {
	message protocol.PeerMessage
	shared  sharedmem.Ref
}

// Send queues a message, and never blocks. Its shard must stay unchanged until EndAllReduce.
// A failure comes as an arrival, or as the result if it is known already.
func (p *Peers) Send(address string, m protocol.PeerMessage) workerstate.Event {
	link := p.links[address]
	if link == nil || link.ctx.Err() != nil {
		link = p.connect(address)
	}
	// Dropped packets take seconds to become an error, and no step should wait for that twice.
	if link.used = true; link.overdue && !link.connected.Load() {
		return unreachable(address, errNoAnswer)
	}
	span := wire.SpanOf(m)
	span.Lease.Retain()
	link.outbox.Put(peerMessage{m, p.guard.Share(span.Data)})
	return nil
}

func unreachable(address string, err error) workerstate.Trouble {
	return workerstate.Trouble{Address: address, Reason: wire.Reason(fmt.Errorf("cannot reach %s: %w", address, err))}
}

// EndAllReduce ends the sharing of memory, and closes the links to workers that have left the group.
// With disconnect it closes all that are connected, since one of them may be stuck.
func (p *Peers) EndAllReduce(disconnect bool) {
	p.guard.Revoke()
	for address, link := range p.links {
		if link.overdue = !link.connected.Load(); !link.used || disconnect && !link.overdue {
			link.cancel()
			delete(p.links, address)
		}
		link.used = false
	}
}

func (p *Peers) connect(address string) *peerLink {
	link := &peerLink{outbox: NewOutbox[peerMessage]()}
	link.ctx, link.cancel = context.WithCancel(p.ctx)
	p.links[address] = link
	p.running.Go(func() {
		err := p.send(link, address)
		closedHere := link.ctx.Err() != nil
		if link.cancel(); !closedHere {
			p.post(unreachable(address, err))
		}
	})
	return link
}

// send connects, and then writes the link's messages until that fails.
func (p *Peers) send(link *peerLink, address string) error {
	raw, local, err := p.dial(link.ctx, address)
	if err != nil {
		return err
	}
	closeWith(link.ctx, raw)
	conn, flush := raw, func() error { return nil }
	if config := p.config.Credentials.config; config != nil && !local {
		writer := bufio.NewWriterSize(raw, tlsWriteBytes)
		conn, flush = tls.Client(bufferedConn{raw, writer}, config), writer.Flush
	}
	canShare, err := sayHello(conn, local)
	if err != nil {
		return err
	}
	link.connected.Store(true)
	return link.outbox.Drain(link.ctx, func(batch []peerMessage) (err error) {
		var out net.Buffers
		for _, queued := range batch {
			defer wire.SpanOf(queued.message).Lease.Release()
			if !canShare {
				queued.shared = sharedmem.Ref{}
			}
			if out, err = wire.AppendPeer(out, queued.message, queued.shared); err != nil {
				return err
			}
		}
		_, err = out.WriteTo(conn)
		return errors.Join(err, flush())
	})
}

func (p *Peers) dial(ctx context.Context, address string) (conn net.Conn, local bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	if _, err := os.Lstat(p.socketOf(address)); p.config.SocketDir != "" && err == nil {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", p.socketOf(address))
		return conn, true, err
	}
	conn, err = dialersOf(ctx).Peer.dial(ctx, address)
	return conn, false, err
}

func sayHello(conn net.Conn, local bool) (canShare bool, err error) {
	var offer sharedmem.Ref
	if local {
		offer = helloGuard.Share(nil)
	}
	_ = conn.SetDeadline(time.Now().Add(handshakeTimeout)) // this fails only once the connection is closed
	answer, err := ask(conn, wire.Opening{Purpose: wire.Shards, Shared: offer})
	return local && answer == shareMemory, errors.Join(err, conn.SetDeadline(time.Time{}))
}

// bufferedConn sits below TLS. A read flushes it, as a handshake waits for the answer to what it has written.
type bufferedConn struct {
	net.Conn
	writer *bufio.Writer
}

func (c bufferedConn) Write(p []byte) (int, error) { return c.writer.Write(p) }

func (c bufferedConn) Read(p []byte) (int, error) {
	_ = c.writer.Flush() // if that fails, so does the read
	return c.Conn.Read(p)
}
