package worker

import (
	"io"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// A copy looks whether it has to yield after each yieldEveryBytes.
	yieldEveryBytes = 64 << 10
	// Once it has waited for maxYield, it writes for guaranteedTurn. So it has a tenth of the time on any link, and never seems to stall.
	maxYield       = 90 * time.Millisecond
	guaranteedTurn = 10 * time.Millisecond
)

// exchange tells copies when an all-reduce is using the network: from its first shard until its total is whole.
// The session's loop begins and ends it.
type exchange struct {
	over atomic.Pointer[chan struct{}] // nil between exchanges
}

func (e *exchange) begin() {
	if e.over.Load() == nil {
		e.over.Store(new(make(chan struct{})))
	}
}

func (e *exchange) end() {
	if over := e.over.Swap(nil); over != nil {
		close(*over)
	}
}

// A yieldingWriter leaves the network to the steps while they exchange.
type yieldingWriter struct {
	io.ReadWriter
	exchange *exchange
	urgent   <-chan struct{} // closed once a step may be waiting for this very copy
	turnEnds time.Time
}

func (w *yieldingWriter) Write(p []byte) (written int, err error) {
	for chunk := range slices.Chunk(p, yieldEveryBytes) {
		w.yield()
		n, err := w.ReadWriter.Write(chunk)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (w *yieldingWriter) yield() {
	over := w.exchange.over.Load()
	if over == nil || time.Now().Before(w.turnEnds) {
		return
	}
	select {
	case <-*over:
	case <-w.urgent:
	case <-time.After(maxYield):
		w.turnEnds = time.Now().Add(guaranteedTurn)
	}
}
