package transport

import (
	"context"
	"sync"
)

// An Outbox holds messages for one sending goroutine. Putting never blocks, whereas
// a write to a frozen peer does so without limit. The planner bounds what is queued.
type Outbox[T any] struct {
	mu     sync.Mutex
	queue  []T
	filled chan struct{}
}

// NewOutbox returns an empty outbox.
func NewOutbox[T any]() *Outbox[T] { return &Outbox[T]{filled: make(chan struct{}, 1)} }

// Put queues a message.
func (o *Outbox[T]) Put(message T) {
	o.mu.Lock()
	o.queue = append(o.queue, message)
	o.mu.Unlock()
	select {
	case o.filled <- struct{}{}:
	default:
	}
}

// Drain calls send with whatever is queued, until send fails or ctx ends.
func (o *Outbox[T]) Drain(ctx context.Context, send func(batch []T) error) error {
	var batch []T
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-o.filled:
		}
		o.mu.Lock()
		batch, o.queue = o.queue, batch[:0]
		o.mu.Unlock()
		if err := send(batch); err != nil {
			return err
		}
		clear(batch)
	}
}
