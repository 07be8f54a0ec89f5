package transport

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/sharedmem"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol/workerstate"
)

// acceptRetry is the wait after a failed Accept, as when the process is out of files.
const acceptRetry = 100 * time.Millisecond

// PeersConfig configures [ListenForPeers].
type PeersConfig struct {
	Address     string // under which other workers reach the listener
	SocketDir   string // workers that have the same folder meet through Unix sockets in it
	Credentials Credentials
	Buffers     *pool.Buffers
	// OnEcho, if set, is called when a peer begins to measure its link, and its result when the peer is done.
	OnEcho func() (done func())
}

// Peers is a worker's connections to and from other workers. Each carries messages one way.
//
// They are not gRPC's, which copies every byte three more times. They have no heartbeats either:
// the planner sees when an all-reduce stalls. One goroutine calls the methods, but for those about streams.
type Peers struct {
	config   PeersConfig
	ctx      context.Context //nolint:containedctx // the lifetime of all connections
	cancel   context.CancelFunc
	running  sync.WaitGroup
	arrivals chan workerstate.Event

	received     atomic.Int64 // bytes, on all connections
	lastReceived int64        // as of the last call of Receiving

	guard *sharedmem.Guard
	links map[string]*peerLink // outgoing, by address

	joiners waitingJoiners
}

// ListenForPeers accepts connections on the listener, and on a socket in the folder if there is one, until Close.
func ListenForPeers(ctx context.Context, listener net.Listener, config PeersConfig) *Peers {
	// With no room for arrivals, a shard is added or stored while it is still in the cache.
	p := &Peers{config: config, arrivals: make(chan workerstate.Event), guard: sharedmem.NewGuard(), links: map[string]*peerLink{}}
	p.ctx, p.cancel = context.WithCancel(ctx)
	p.accept(listener)
	if config.SocketDir != "" {
		_ = os.Remove(p.socketOf(config.Address)) // the port is ours, so any socket of its name is a dead worker's
		// A folder whose path is too long for a socket only costs speed: peers then find no socket, and use the port.
		if socket, err := net.Listen("unix", p.socketOf(config.Address)); err == nil {
			p.accept(socket)
		}
	}
	return p
}

// socketOf is where the worker with an address listens, if it has our folder. The name is short, as a socket's path must be.
func (p *Peers) socketOf(address string) string {
	return filepath.Join(p.config.SocketDir, strconv.FormatUint(xxhash.Sum64String(address), 36))
}

// Address is where other workers reach this one.
func (p *Peers) Address() string { return p.config.Address }

// Arrivals is what the peers send, and the news that one cannot be reached.
func (p *Peers) Arrivals() <-chan workerstate.Event { return p.arrivals }

// Reached reports whether any peer has ever connected.
func (p *Peers) Reached() bool { return p.received.Load() > 0 }

// Receiving reports whether bytes have arrived since the last call.
func (p *Peers) Receiving() bool {
	before := p.lastReceived
	p.lastReceived = p.received.Load()
	return p.lastReceived != before
}

// Close ends all connections, and leaves no goroutine.
func (p *Peers) Close() {
	p.cancel()
	p.running.Wait()
}

func (p *Peers) accept(listener net.Listener) {
	listener = LimitConnections(listener)
	p.running.Go(func() {
		<-p.ctx.Done()
		_ = listener.Close() // Accept reports that
	})
	p.running.Go(func() {
		for p.ctx.Err() == nil {
			conn, err := listener.Accept()
			if accepted, ok := conn.(*acceptedConn); ok {
				p.running.Go(func() { p.serve(accepted) })
			} else if !errors.Is(err, net.ErrClosed) {
				time.Sleep(acceptRetry)
			}
		}
	})
}

// serve does what a connection's opening asks for, until the connection fails.
func (p *Peers) serve(raw *acceptedConn) {
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	closeWith(ctx, raw)
	_ = raw.SetDeadline(time.Now().Add(handshakeTimeout)) // this fails only once the connection is closed
	conn := net.Conn(raw)
	_, local := raw.Conn.(*net.UnixConn)
	if config := p.config.Credentials.config; config != nil && !local {
		conn = tls.Server(raw, config)
	}
	opening, err := wire.ReadOpening(conn)
	if err != nil {
		return
	}
	raw.exempt()
	// Only a process that could open the folder's socket may name memory to be read.
	answer := sendBytes
	if local && opening.Purpose == wire.Shards && opening.Shared.Read(nil) == nil {
		answer = shareMemory
	}
	if opening.Purpose == wire.Echo && p.config.OnEcho != nil {
		defer p.config.OnEcho()()
	}
	if _, err = conn.Write([]byte{answer}); errors.Join(err, raw.SetDeadline(time.Time{})) != nil {
		return
	}
	switch opening.Purpose {
	case wire.Shards:
		raw.received = &p.received // from here on the bytes are a member's, and count as progress
		p.received.Add(1)
		p.receiveShards(bufio.NewReader(conn), answer == shareMemory)
	case wire.Echo:
		echoBack(conn)
	case wire.FetchCopy:
		p.joiners.offer(ctx, opening.Copy, conn, cancel)
	}
}

// receiveShards reads until that fails. The sender reports that, or else the all-reduce stalls.
func (p *Peers) receiveShards(r io.Reader, mayShare bool) {
	for {
		m, err := wire.ReadPeer(r, p.config.Buffers)
		if err != nil || !mayShare && wire.SpanOf(m).Shared.Valid() {
			return
		}
		p.post(workerstate.FromPeer{Message: m})
	}
}

func closeWith(ctx context.Context, conn net.Conn) {
	context.AfterFunc(ctx, func() { _ = conn.Close() }) // what is unsent is of no use
}

func (p *Peers) post(arrival workerstate.Event) {
	select {
	case p.arrivals <- arrival:
	case <-p.ctx.Done():
	}
}
