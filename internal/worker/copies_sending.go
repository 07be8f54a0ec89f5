package worker

import (
	"context"
	"errors"
	"io"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/checkpointfile"
	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/tensor"
)

// A Snapshot is a copy of the state after a step, which stays as it is while later steps go on.
type Snapshot struct {
	Step    int64
	State   map[string]tensor.Tensor
	Weights []string    // nil means all
	Lease   *pool.Lease // of State
}

// An outgoing copy is a snapshot and whatever follows it.
type outgoing struct {
	id       protocol.CopyID
	snapshot Snapshot
	direct   bool          // a joiner connects for it; otherwise it goes to the coordinator
	urgent   chan struct{} // closed once it need not yield
	rest     func(io.ReadWriter) error
}

// send runs in the background, and tells the coordinator if it fails.
func (s *session) send(ctx context.Context, o outgoing) {
	var stream *transport.Stream
	var err error
	if o.direct {
		stream, err = s.worker.peers.AcceptStream(ctx, o.id)
	} else {
		stream, err = s.client.OpenStream(ctx, wire.Opening{Purpose: wire.SendCopy, Copy: o.id}, new(atomic.Int64))
	}
	out := &yieldingWriter{ReadWriter: stream, exchange: &s.exchange, urgent: o.urgent}
	if err == nil {
		defer stream.Close()
		err = checkpointfile.Write(out, o.snapshot.Step, o.snapshot.State, o.snapshot.Weights)
	}
	if o.snapshot.Lease.Release(); err == nil && o.rest != nil {
		err = o.rest(out)
	}
	if err != nil {
		s.client.Link.Send(protocol.Message{Body: copyError{o.id, err}.report()})
		return
	}
	stream.Finish()
}

func (c *copies) startUpload(id protocol.CopyID, program Program) (protocol.State, error) {
	metrics, err := program.Metrics()
	if err != nil {
		return protocol.State{}, err
	}
	snapshot, err := program.Snapshot()
	if err == nil {
		c.session.background.Go(func() { c.session.send(c.ctx, outgoing{id: id, snapshot: snapshot}) })
	}
	return protocol.State{Step: snapshot.Step, Metrics: metrics}, err
}

// A feed holds the totals that a joiner has yet to read. A message without a body follows the last.
type feed struct {
	totals  *transport.Outbox[protocol.Message]
	end     func()
	ctx     context.Context //nolint:containedctx // the feed's lifetime
	abandon context.CancelFunc
}

var errFeedEnded = errors.New("the feed has ended")

func (c *copies) startFeed(order protocol.Feed, program Program) error {
	snapshot, err := program.Snapshot()
	if err != nil {
		return err
	}
	f := &feed{totals: transport.NewOutbox[protocol.Message]()}
	ended := make(chan struct{})
	f.end = sync.OnceFunc(func() {
		close(ended)
		f.totals.Put(protocol.Message{})
	})
	f.ctx, f.abandon = context.WithCancel(c.ctx)
	c.feeds[order.Copy] = f
	c.session.background.Go(func() {
		defer f.abandon()
		c.session.send(f.ctx, outgoing{id: order.Copy, snapshot: snapshot, direct: !order.Relay, urgent: ended, rest: f.writeTotals})
	})
	return nil
}

func (f *feed) writeTotals(out io.ReadWriter) error {
	err := f.totals.Drain(f.ctx, func(totals []protocol.Message) error {
		for _, total := range totals {
			if total.Body == nil {
				return errFeedEnded
			} else if err := wire.Write(wire.AsMessages(out), total); err != nil {
				return err
			}
		}
		return nil
	})
	if errors.Is(err, errFeedEnded) {
		return nil
	}
	return err
}

// feed queues a total for joiners. They share one copy of it, as Apply may change the total itself.
func (c *copies) feed(ids []protocol.CopyID, total protocol.Message) (err error) {
	var copied wire.Payload
	for _, id := range ids {
		f := c.feeds[id]
		if f == nil || f.ctx.Err() != nil {
			continue
		}
		if copied.Lease == nil {
			if copied, err = copyTensors(wire.PayloadOf(total).Tensors, c.session.worker.config.Buffers); err != nil {
				return err
			}
			defer copied.Lease.Release()
		}
		copied.Lease.Retain()
		f.totals.Put(protocol.Message{Stamp: total.Stamp, Body: protocol.Commit{}, Payload: copied})
	}
	return nil
}

func copyTensors(tensors map[string]tensor.Tensor, buffers *pool.Buffers) (copied wire.Payload, err error) {
	copied = wire.Payload{Tensors: make(map[string]tensor.Tensor, len(tensors)), Lease: buffers.Lease()}
	for name, t := range tensors {
		data := copied.Lease.Bytes(len(t.Bytes()))
		copy(data, t.Bytes())
		if copied.Tensors[name], err = tensor.FromBytes(t.DType(), data, t.Dims()...); err != nil {
			return copied, err
		}
	}
	return copied, nil
}

// endFeed keeps an ended feed while it has totals left to write, as it may yet be abandoned.
func (c *copies) endFeed(order protocol.EndFeed) {
	maps.DeleteFunc(c.feeds, func(_ protocol.CopyID, f *feed) bool { return f.ctx.Err() != nil })
	if f := c.feeds[order.Copy]; f != nil && order.Abandon {
		f.abandon()
		delete(c.feeds, order.Copy)
	} else if f != nil {
		f.end()
	}
}
