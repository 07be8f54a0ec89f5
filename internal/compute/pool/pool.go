// Package pool runs the items of a task on a fixed set of threads.
//
// The caller is one of the threads, and waits only for items that another has
// begun. So when the machine is oversubscribed and the others get no core, it
// does the work itself.
//
// Each thread starts on its own share of the items, the same from task to task, so
// that it finds their data in its cache. Then it takes from the end of the others'.
package pool

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// spinFor is how long an idle thread looks for work before it sleeps: longer than
// the gaps within a training step, such as the adding of two partials.
const spinFor = time.Millisecond

// A Task is work in numbered items that may run in any order, and at once.
type Task interface {
	// Do runs one item. No two calls at a time have the same thread, which is
	// at most Pool.Threads, so it can select scratch memory.
	Do(thread, item int)
}

// A Pool is a set of threads. One goroutine uses it at a time.
type Pool struct {
	helpers []*helper
	exited  sync.WaitGroup
	closed  atomic.Bool
	guest   atomic.Bool   // some goroutine is in Help
	knock   chan struct{} // wakes that guest

	task   Task    // a thread reads it only while it holds an unfinished item
	shares []share // by thread

	unfinished atomic.Int64
	finished   chan struct{} // signalled by whoever finishes the last item
	panicked   atomic.Pointer[any]
}

// A share is the items of one thread that are not yet claimed.
type share struct {
	bounds atomic.Uint64 // the first in the low half, and their end in the high half
	_      [120]byte     // keeps the next off this pair of cache lines
}

func (s *share) isEmpty() bool {
	bounds := s.bounds.Load()
	return uint32(bounds) == uint32(bounds>>32)
}

// claim takes the first item for the share's own thread, and the last for another.
func (s *share) claim(own bool) (item int, ok bool) {
	for {
		bounds := s.bounds.Load()
		switch first, end := uint32(bounds), uint32(bounds>>32); {
		case first == end:
			return 0, false
		case own && s.bounds.CompareAndSwap(bounds, bounds+1):
			return int(first), true
		case !own && s.bounds.CompareAndSwap(bounds, bounds-1<<32):
			return int(end - 1), true
		}
	}
}

type helper struct {
	asleep atomic.Bool // whoever clears it, other than the helper, owes it a wake
	wake   chan struct{}
}

// New starts a pool of the given number of threads, the caller's included.
func New(threads int) *Pool {
	p := &Pool{finished: make(chan struct{}, 1), knock: make(chan struct{}, 1), shares: make([]share, max(threads, 1)+1)}
	for thread := 1; thread < threads; thread++ {
		h := &helper{wake: make(chan struct{}, 1)}
		p.helpers = append(p.helpers, h)
		p.exited.Go(func() { p.help(h, thread) })
	}
	return p
}

// Threads returns the number of threads, the caller's included.
func (p *Pool) Threads() int { return len(p.helpers) + 1 }

// Available is Threads, and one more while a guest is in Help.
func (p *Pool) Available() int {
	if p.guest.Load() {
		return p.Threads() + 1
	}
	return p.Threads()
}

// Help lends the calling goroutine, as a guest, to a pool of one thread that another goroutine is using.
// It returns at once if the pool has any help already, and otherwise once done reports true. Whoever makes it so must then call WakeGuest.
func (p *Pool) Help(done func() bool) {
	if len(p.helpers) > 0 || !p.guest.CompareAndSwap(false, true) {
		return
	}
	defer p.guest.Store(false)
	for thread := p.Threads(); !done(); p.work(thread) {
		if !spinUntil(func() bool { return done() || !p.shares[thread].isEmpty() }) {
			<-p.knock // The host may be in a long task that it began alone.
		}
	}
}

// WakeGuest has a guest look again for work, and at its done.
func (p *Pool) WakeGuest() {
	select {
	case p.knock <- struct{}{}:
	default:
	}
}

// These take a *tensor.Engine. Package tensor sets them, as its public API has no place for them.
var (
	// OfEngine returns an engine's pool.
	OfEngine func(engine any) *Pool
	// SwapMemory exchanges two engines' memory for results, and their frozen tensors with the packed forms.
	SwapMemory func(engine, other any)
	// SwapResults exchanges only their memory for results.
	SwapResults func(engine, other any)
	// ResultBytes is how much of that memory is in use.
	ResultBytes func(engine any) int
	// KeptForm returns memory that the engine keeps for a form of a frozen *tensor.Tensor, and whether that is filled already.
	// The variant, which is not 0, tells a tensor's forms apart. It returns nil if the tensor may change, or there is no room.
	KeptForm func(engine, frozen any, variant, length int) (form []float32, filled bool)
)

// Run does items 0 to items-1 of task and returns when all are done. If an item
// panics, those not yet begun are dropped and Run panics with the same value.
// An item must not call Run. There are fewer than 2³² items.
func (p *Pool) Run(task Task, items int) {
	threads := min(items, p.Available())
	if threads <= 1 {
		for item := range items {
			task.Do(0, item)
		}
		return
	}
	p.task = task
	p.unfinished.Store(int64(items))
	for i := range threads {
		p.shares[i].bounds.Store(uint64((i+1)*items/threads)<<32 | uint64(i*items/threads))
	}
	if p.wake(threads - 1); len(p.helpers) == 0 {
		p.WakeGuest()
	}
	p.work(0)
	spinUntil(func() bool { return len(p.finished) > 0 })
	<-p.finished
	p.task = nil
	if value := p.panicked.Swap(nil); value != nil {
		panic(*value)
	}
}

// Close ends the threads and waits for them. After it, Run uses the caller's alone.
func (p *Pool) Close() {
	p.closed.Store(true)
	p.wake(len(p.helpers))
	p.exited.Wait()
}

func (p *Pool) wake(helpers int) {
	for _, h := range p.helpers[:min(helpers, len(p.helpers))] {
		if h.asleep.CompareAndSwap(true, false) {
			h.wake <- struct{}{}
		}
	}
}

func (p *Pool) help(h *helper, thread int) {
	needed := func() bool { return !p.shares[thread].isEmpty() || p.closed.Load() }
	for !p.closed.Load() {
		p.work(thread)
		if spinUntil(needed) {
			continue
		}
		// Look once more after saying so, as Run may have missed the flag.
		h.asleep.Store(true)
		if !needed() || !h.asleep.CompareAndSwap(true, false) {
			<-h.wake
		}
	}
}

// work does items until none is left to claim.
func (p *Pool) work(thread int) {
	for i := range p.shares {
		s := &p.shares[(thread+i)%len(p.shares)]
		for item, ok := s.claim(i == 0); ok; item, ok = s.claim(i == 0) {
			p.do(thread, item)
		}
	}
}

func (p *Pool) do(thread, item int) {
	defer func() {
		if value := recover(); value != nil {
			p.panicked.CompareAndSwap(nil, new(value))
		}
		if p.unfinished.Add(-1) == 0 {
			p.finished <- struct{}{}
		}
	}()
	if p.panicked.Load() == nil {
		p.task.Do(thread, item)
	}
}

// spinUntil reports whether done came true within spinFor. It keeps yielding, so that it
// holds up no goroutine that has work, and no process either, such as the coordinator.
func spinUntil(done func() bool) bool {
	const looksPerYield = 512
	for start := time.Now(); time.Since(start) < spinFor; runtime.Gosched() {
		for range looksPerYield {
			if done() {
				return true
			}
		}
		yieldCore()
	}
	return false
}
