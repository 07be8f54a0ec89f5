package cluster

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/runoptions"
	"github.com/lockstep/lockstep/store"
)

// A node stands for a coordinator's process, whether it leads or stands by. The cluster's lock guards its fields.
type node struct {
	process
	*coordinator.Coordinator // nil until it is open

	dir      string
	hasRun   bool   // it could lead
	follows  string // the address of the leader that it has caught up with
	resumed  bool   // the run, since it last began to lead
	restarts bool   // once it has been killed
}

// An ending is what has become of a node.
type ending struct {
	node   *node
	result store.Result
	err    error
}

// coordinate starts a coordinator and workers of these names. It returns once the leader has ended the run, with the folder that has it.
func (c *cluster) coordinate(workers []string) (_ store.Result, dir string, err error) {
	for err = c.open(c.config.Dir, workers); err == nil; {
		e := c.nextEnding()
		c.mu.Lock()
		killed, restarts := !e.node.alive() && c.ctx.Err() == nil, e.node.restarts
		decides := e.node == c.leader || e.err != nil && !c.leader.runs()
		c.end(e.node)
		c.mu.Unlock()
		switch {
		case errors.Is(e.err, coordinator.ErrInterrupted):
			err = c.open(e.node.dir, c.clearForRestore())
		case restarts:
			err = c.open(e.node.dir, nil)
		case killed:
		case decides:
			return e.result, e.node.dir, e.err
		case e.err != nil:
			c.config.Logger.Warn("a standby has ended", "reason", e.err)
		}
	}
	return store.Result{}, "", err
}

// nextEnding makes the coordinators' calls meanwhile. So OnEvent and OnOutput run one at a time, on the goroutine that called Run.
func (c *cluster) nextEnding() ending {
	for {
		select {
		case call := <-c.calls:
			call()
		case e := <-c.endings:
			return e
		}
	}
}

// call returns once nextEnding has made the call, or never will.
func (c *cluster) call(do func()) {
	done := make(chan struct{})
	select {
	case c.calls <- func() { defer close(done); do() }:
		<-done
	case <-c.over:
	}
}

func (c *cluster) newNode(dir string, step int64) (*node, coordinator.Config) {
	n := &node{dir: dir}
	n.ctx, n.kill = context.WithCancel(c.ctx)
	n.startedIn, c.nodes = step, append(c.nodes, n)
	config := coordinator.Config{
		Dir: dir, Job: c.config.Job, Secret: c.secret, ShareSecret: true, Logger: c.config.Logger,
		OnEvent: func(e coordinator.Event) {
			c.call(func() { c.observe(n, e) })
			_ = n.proceed() // a coordinator that is killed stops by itself
		},
	}
	if c.config.OnOutput != nil {
		config.OnOutput = func(o coordinator.Output) (err error) {
			c.call(func() { err = c.deliver(n, o) })
			return err
		}
	}
	return n, config
}

// open starts a coordinator with the job, and workers of these names. It leads, unless a standby has taken over.
func (c *cluster) open(dir string, workers []string) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nodes = slices.DeleteFunc(c.nodes, func(n *node) bool { return n.dir == dir })
	n, config := c.newNode(dir, 0)
	config.MinWorkers, n.hasRun = len(workers), true
	if n.Coordinator, err = coordinator.Open(config); err != nil {
		return err
	}
	leads := c.leader == nil || !c.leader.alive()
	if leads {
		c.leader = n
		c.staff(workers)
	}
	c.coordinating.Go(func() { c.serve(n, leads) })
	return nil
}

func (c *cluster) staff(workers []string) {
	if c.leader.Finished() {
		return
	}
	for _, w := range c.living() {
		select {
		case <-w.joined:
		default: // it knows only the old address
			c.replace(w, w.startedIn)
		}
	}
	for _, n := range c.standbys() {
		if !n.hasRun { // likewise
			c.end(n)
			c.startStandby(n.startedIn)
		}
	}
	for _, name := range workers {
		c.start(name, 0)
	}
	c.strikeAfter(c.saved)
}

// startStandby needs the cluster's lock.
func (c *cluster) startStandby(step int64) {
	join := c.addresses()
	n, config := c.newNode(filepath.Join(c.scratch, fmt.Sprint("standby-", len(c.nodes))), step)
	c.coordinating.Go(func() {
		opened, err := coordinator.OpenStandby(c.coordinatorNetwork(n), config, join...)
		if err != nil {
			c.report(ending{node: n, err: err})
			return
		}
		c.mu.Lock()
		n.Coordinator = opened
		c.mu.Unlock()
		c.serve(n, false)
	})
}

func (c *cluster) serve(n *node, rollsBack bool) {
	result, err := n.Run(runoptions.With(c.coordinatorNetwork(n), runoptions.Options{InProcess: true, AwaitUploads: true, RollBack: rollsBack}))
	// A coordinator that came back at once would race its standby for the workers.
	c.awaitState(c.ctx, func() bool {
		return !n.restarts || c.leader.runs() && c.leader.resumed || !c.leader.runs() && c.successor() == nil
	})
	c.report(ending{n, result, err})
}

func (c *cluster) report(e ending) {
	select {
	case c.endings <- e:
	case <-c.over:
	}
}

// awaitState returns once a condition holds, which is asked under the cluster's lock.
func (c *cluster) awaitState(ctx context.Context, holds func() bool) {
	defer context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.changed.Broadcast()
	})()
	c.mu.Lock()
	defer c.mu.Unlock()
	for ctx.Err() == nil && !holds() {
		c.changed.Wait()
	}
}

// The rest need the cluster's lock.

func (c *cluster) end(n *node) {
	n.kill()
	c.changed.Broadcast()
}

func (c *cluster) standbys() []*node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return n == c.leader || !n.runs() })
}

// successor returns a standby that could take over, or nil.
func (c *cluster) successor() *node {
	for _, n := range c.standbys() {
		if n.hasRun {
			return n
		}
	}
	return nil
}

func (c *cluster) addresses() (addresses []string) {
	for _, n := range append(c.standbys(), c.leader) {
		if n.Coordinator != nil {
			addresses = append(addresses, n.Address())
		}
	}
	return addresses
}

// standbysAreReady is true once all that were there before a step have caught up, or have lost the leader that they were to catch up with.
func (c *cluster) standbysAreReady(step int64) bool {
	isComingBack := func(n *node) bool { return n.restarts }
	isBehind := func(n *node) bool { return n.startedIn < step && n.follows != c.leader.Address() }
	return !c.leader.runs() || !slices.ContainsFunc(c.nodes, isComingBack) && !slices.ContainsFunc(c.standbys(), isBehind)
}

// loseLeader follows a fault of the leader.
func (c *cluster) loseLeader() {
	for _, n := range c.standbys() {
		if !n.hasRun {
			c.end(n)
		}
	}
	for _, w := range c.living() {
		w.thaw() // or the next leader could wait for it for ever
	}
	c.changed.Broadcast()
}
