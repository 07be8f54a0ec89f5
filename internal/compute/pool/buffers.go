package pool

import (
	"math/bits"
	"sync"
	"sync/atomic"
)

// Buffers recycles the memory of tensors that travel, so that a warm step
// allocates none. The zero value is ready, and it is safe for concurrent use.
type Buffers struct {
	// Allocate, if set, takes the place of make, and returns n bytes at least.
	Allocate func(n int) []byte

	mu        sync.Mutex
	idle      map[int][][]byte // by capacity
	idleBytes int
	peakLease int // the largest lease returned so far, in bytes
}

// idleLeases bounds idle memory, as a multiple of the largest lease, for
// programs whose tensors change size from step to step.
const idleLeases = 4

// Lease is a group of buffers that go back together when its last holder lets
// go. A lease that is never released is simply collected.
type Lease struct {
	from    *Buffers
	holders atomic.Int32
	buffers [][]byte
	held    []*Lease
}

// Lease returns an empty lease with one holder.
func (b *Buffers) Lease() *Lease {
	lease := &Lease{from: b}
	lease.holders.Store(1)
	return lease
}

// Bytes returns n bytes of any content, aligned for every dtype. Only a sole holder may call it.
func (l *Lease) Bytes(n int) []byte {
	if buffer := l.Recycled(n); buffer != nil {
		return buffer
	}
	l.from.trim()
	var buffer []byte
	if capacity := capacityFor(n); l.from.Allocate != nil {
		buffer = l.from.Allocate(capacity)[:n:capacity]
	} else {
		buffer = make([]byte, n, capacity)
	}
	l.buffers = append(l.buffers, buffer)
	return buffer
}

// Recycled is Bytes, but returns nil where that would allocate.
func (l *Lease) Recycled(n int) []byte {
	b, capacity := l.from, capacityFor(n)
	b.mu.Lock()
	defer b.mu.Unlock()
	idle := b.idle[capacity]
	if len(idle) == 0 {
		return nil
	}
	last := len(idle) - 1
	buffer := idle[last][:n]
	idle[last], b.idle[capacity] = nil, idle[:last]
	b.idleBytes -= capacity
	l.buffers = append(l.buffers, buffer)
	return buffer
}

// Retain adds a holder, and returns l.
func (l *Lease) Retain() *Lease {
	if l != nil {
		l.holders.Add(1)
	}
	return l
}

// Hold keeps the memory of another lease until l is released. Only one goroutine at a time may call it.
func (l *Lease) Hold(other *Lease) { l.held = append(l.held, other.Retain()) }

// Release removes a holder. A nil lease holds nothing.
func (l *Lease) Release() { l.release() }

func (l *Lease) release() (freed int) {
	if l == nil || l.holders.Add(-1) != 0 {
		return 0
	}
	for _, other := range l.held {
		freed += other.release()
	}
	b := l.from
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.idle == nil {
		b.idle = map[int][][]byte{}
	}
	for _, buffer := range l.buffers {
		b.idle[cap(buffer)] = append(b.idle[cap(buffer)], buffer)
		b.idleBytes += cap(buffer)
		freed += cap(buffer)
	}
	l.buffers, l.held = nil, nil
	b.peakLease = max(b.peakLease, freed)
	return freed
}

// trim drops idle memory that has piled up in sizes that are no longer asked for.
func (b *Buffers) trim() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.idleBytes > idleLeases*b.peakLease {
		b.idle, b.idleBytes = nil, 0
	}
}

// capacityFor rounds n up by an eighth at most, to a multiple of a cache line.
func capacityFor(n int) int {
	unit := max(64, 1<<bits.Len(uint(n))>>4)
	return max(unit, (n+unit-1)/unit*unit)
}
