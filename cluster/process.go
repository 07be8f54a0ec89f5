package cluster

import (
	"context"
	"sync"
)

// process stands for that of a worker or a coordinator, which a fault can kill or freeze.
type process struct {
	ctx  context.Context //nolint:containedctx // the process's lifetime
	kill context.CancelFunc

	// These steps are guarded by the cluster's lock.
	startedIn int64
	wake      int64 // after which it thaws

	mu     sync.Mutex
	thawed chan struct{} // nil unless it is frozen
}

func (p *process) alive() bool { return p.ctx.Err() == nil }

func (p *process) await(event <-chan struct{}) {
	select {
	case <-event:
	case <-p.ctx.Done():
	}
}

func (p *process) freeze(wake int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.wake = wake; p.thawed == nil {
		p.thawed = make(chan struct{})
	}
}

func (p *process) thaw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.thawed != nil {
		close(p.thawed)
		p.thawed = nil
	}
}

func (p *process) frozen() chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.thawed
}

func (p *process) runs() bool { return p.alive() && p.frozen() == nil }

// proceed waits while the process is frozen, and fails once it is dead.
func (p *process) proceed() error {
	if thawed := p.frozen(); thawed != nil {
		p.await(thawed)
	}
	return p.ctx.Err()
}
