package coordinator

import (
	"context"
	"io"
	"sync"

	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
)

// copies are the streams of the state that pass through the coordinator. Each is served in the background, and none is ever held whole.
// The loop knows of a copy before any worker does, so a stream for another is one that has been given up.
type copies struct {
	ctx     context.Context //nolint:containedctx // the loop's lifetime
	stop    context.CancelFunc
	serving sync.WaitGroup
	byID    map[protocol.CopyID]*stateCopy
	news    chan func() error // for the loop to call
}

// A stateCopy is what the goroutine that serves a copy knows of it.
type stateCopy struct {
	ctx               context.Context //nolint:containedctx // ends when the copy is dropped, and then its streams close
	drop              context.CancelFunc
	senders, fetchers chan *transport.Stream
}

func newCopies(ctx context.Context) *copies {
	c := &copies{byID: map[protocol.CopyID]*stateCopy{}, news: make(chan func() error)}
	c.ctx, c.stop = context.WithCancel(ctx)
	return c
}

// start serves a copy that so many workers send and fetch. It is over when serve returns.
func (c *copies) start(id protocol.CopyID, senders, fetchers int, serve func(*stateCopy)) {
	one := &stateCopy{senders: make(chan *transport.Stream, senders), fetchers: make(chan *transport.Stream, fetchers)}
	one.ctx, one.drop = context.WithCancel(c.ctx)
	c.byID[id] = one
	c.serving.Go(func() {
		serve(one)
		one.drop()
		c.tell(func() error {
			c.drop(id)
			return nil
		})
	})
}

// connect hands a worker's stream to its copy.
func (c *copies) connect(arrived transport.Copy) {
	var taker chan<- *transport.Stream
	one := c.byID[arrived.ID]
	if one != nil && arrived.Fetches {
		taker = one.fetchers
	} else if one != nil {
		taker = one.senders
	}
	select {
	case taker <- arrived.Stream:
		context.AfterFunc(one.ctx, arrived.Stream.Close)
	default:
		arrived.Stream.Close()
	}
}

func (c *copies) drop(id protocol.CopyID) {
	if one := c.byID[id]; one != nil {
		one.drop()
		delete(c.byID, id)
	}
}

// tell has the loop call news, unless the loop has ended.
func (c *copies) tell(news func() error) {
	select {
	case c.news <- news:
	case <-c.ctx.Done():
	}
}

// close drops every copy, and waits for a checkpoint that is being listed.
func (c *copies) close() {
	c.stop()
	c.serving.Wait()
}

// next returns the next value of a channel, or false if the copy is dropped first.
func next[T any](one *stateCopy, values <-chan T) (value T, ok bool) {
	select {
	case value = <-values:
		return value, true
	case <-one.ctx.Done():
		return value, false
	}
}

// relay pipes a feed to its joiner. If either side breaks off, the other finds its stream closed, and reports that.
func (l *loop) relay(id protocol.CopyID) {
	l.copies.start(id, 1, 1, func(feed *stateCopy) {
		from, sends := next(feed, feed.senders)
		if to, fetches := next(feed, feed.fetchers); sends && fetches {
			context.AfterFunc(to.Context(), feed.drop)
			_, _ = io.CopyBuffer(to, from, make([]byte, wire.PieceBytes))
		}
	})
}
