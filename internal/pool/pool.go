// Package pool runs the items of a task on a fixed set of threads.
//
// The caller is one of the threads, and waits only for items that another has
// begun. So when the machine is oversubscribed and the others get no core, it
// does the work itself.
package pool

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// spinFor is how long an idle thread looks for work before it sleeps: a few
// times the cost of waking it, and longer than the gaps within a training step.
const spinFor = 100 * time.Microsecond

// A Task is work in numbered items that may run in any order, and at once.
type Task interface {
	// Do runs one item. No two calls at a time have the same thread, which is
	// below Pool.Threads, so it can select scratch memory.
	Do(thread, item int)
}

// A Pool is a set of threads. One goroutine uses it at a time.
type Pool struct {
	helpers []*helper
	exited  sync.WaitGroup
	closed  atomic.Bool

	// A thread reads task and items only while it holds an unfinished item.
	task  Task
	items int

	unclaimed  atomic.Int64
	unfinished atomic.Int64
	finished   chan struct{} // signalled by whoever finishes the last item
	panicked   atomic.Pointer[any]
}

type helper struct {
	asleep atomic.Bool // whoever clears it, other than the helper, owes it a wake
	wake   chan struct{}
}

// New starts a pool of the given number of threads, the caller's included.
func New(threads int) *Pool {
	p := &Pool{finished: make(chan struct{}, 1)}
	for thread := 1; thread < threads; thread++ {
		h := &helper{wake: make(chan struct{}, 1)}
		p.helpers = append(p.helpers, h)
		p.exited.Go(func() { p.help(h, thread) })
	}
	return p
}

// Threads returns the number of threads, the caller's included.
func (p *Pool) Threads() int { return len(p.helpers) + 1 }

// Run does items 0 to items-1 of task and returns when all are done. If an item
// panics, those not yet begun are dropped and Run panics with the same value.
// An item must not call Run.
func (p *Pool) Run(task Task, items int) {
	if items <= 1 || len(p.helpers) == 0 {
		for item := range items {
			task.Do(0, item)
		}
		return
	}
	p.task, p.items = task, items
	p.unfinished.Store(int64(items))
	p.unclaimed.Store(int64(items))
	p.wake(items - 1)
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
	needed := func() bool { return p.unclaimed.Load() > 0 || p.closed.Load() }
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
	for left := p.unclaimed.Load(); left > 0; left = p.unclaimed.Load() {
		if p.unclaimed.CompareAndSwap(left, left-1) {
			p.do(thread, p.items-int(left))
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

// spinUntil reports whether done came true within spinFor. It keeps yielding,
// so that it holds up no goroutine that has work.
func spinUntil(done func() bool) bool {
	const looksPerYield = 512
	for start := time.Now(); time.Since(start) < spinFor; runtime.Gosched() {
		for range looksPerYield {
			if done() {
				return true
			}
		}
	}
	return false
}
