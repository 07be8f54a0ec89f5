package transport

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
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
	"github.com/lockstep/lockstep/internal/protocol"
)

// acceptRetry is the wait after a failed Accept, as when the process is out of files.
const acceptRetry = 100 * time.Millisecond

// PeersConfig configures [ListenForPeers].
type PeersConfig struct {
	Address     string // under which other workers reach the listener
	SocketDir   string // workers that have the same folder meet through Unix sockets in it
	Credentials Credentials
	Buffers     *pool.Buffers
}

// Peers is a worker's connections to and from other workers. Each carries messages one way.
//
// They are not gRPC's, which copies every byte three more times. They have no heartbeats either:
// the planner sees when an all-reduce stalls. One goroutine calls the methods.
type Peers struct {
	config   PeersConfig
	ctx      context.Context //nolint:containedctx // the lifetime of all connections
	cancel   context.CancelFunc
	running  sync.WaitGroup
	arrivals chan PeerArrival

	limiter      ConnectionLimiter
	received     atomic.Int64 // bytes, on all connections
	lastReceived int64        // as of the last call of Receiving

	guard *sharedmem.Guard
	links map[string]*peerLink // outgoing, by address
}

// A PeerArrival is a message from any peer, or else why the peer at Address cannot be reached.
type PeerArrival struct {
	Message protocol.PeerMessage
	Address string
	Err     error
}

// ListenForPeers accepts connections on the listener, and on a socket in the folder if there is one, until Close.
func ListenForPeers(ctx context.Context, listener net.Listener, config PeersConfig) *Peers {
	// With no room for arrivals, a shard is added or stored while it is still in the cache.
	p := &Peers{config: config, arrivals: make(chan PeerArrival), guard: sharedmem.NewGuard(), links: map[string]*peerLink{}}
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

// Arrivals is what the peers send.
func (p *Peers) Arrivals() <-chan PeerArrival { return p.arrivals }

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
	p.running.Go(func() {
		<-p.ctx.Done()
		_ = listener.Close() // Accept reports that
	})
	p.running.Go(func() {
		for p.ctx.Err() == nil {
			if conn, err := listener.Accept(); err == nil {
				p.limiter.Add(conn)
				p.running.Go(func() { p.receive(conn) })
			} else if !errors.Is(err, net.ErrClosed) {
				time.Sleep(acceptRetry)
			}
		}
	})
}

// receive reads one connection until it fails. Its sender reports that, or else the all-reduce stalls.
func (p *Peers) receive(raw net.Conn) {
	defer func() { _ = raw.Close() }() // only one byte was written
	defer context.AfterFunc(p.ctx, func() { _ = raw.Close() })()
	reader, canShare, err := p.answerHello(raw)
	p.limiter.Remove(raw)
	for err == nil {
		var m protocol.PeerMessage
		if m, err = wire.ReadPeer(reader, p.config.Buffers); err == nil && (canShare || !wire.SpanOf(m).Shared.Valid()) {
			p.post(PeerArrival{Message: m})
		} else {
			return
		}
	}
}

// answerHello tells the sender whether to share its memory. Only a process that could open the folder's socket may do so.
func (p *Peers) answerHello(raw net.Conn) (reader *bufio.Reader, canShare bool, err error) {
	_ = raw.SetDeadline(time.Now().Add(handshakeTimeout)) // a connection that refuses is closed, as reading shows
	_, local := raw.(*net.UnixConn)
	counted := &countedConn{raw, new(atomic.Int64)}
	conn := net.Conn(counted)
	if config := p.config.Credentials.config; config != nil && !local {
		conn = tls.Server(counted, config)
	}
	reader = bufio.NewReader(conn)
	hello, err := wire.ReadPeer(reader, p.config.Buffers)
	if err != nil {
		return nil, false, err
	}
	p.received.Add(1) // from here on the bytes are a member's, and count as progress
	counted.received = &p.received
	answer := []byte{0}
	if canShare = local && wire.SpanOf(hello).Shared.Read(nil) == nil; canShare {
		answer[0] = 1
	}
	_, err = conn.Write(answer)
	return reader, canShare, errors.Join(err, raw.SetDeadline(time.Time{}))
}

func (p *Peers) post(arrival PeerArrival) {
	select {
	case p.arrivals <- arrival:
	case <-p.ctx.Done():
	}
}
