package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"
)

const (
	coordinatorAddress = firstHost + ":7946"
	// hostRunLimit ends a run that one worker holds up, as that could take hours.
	hostRunLimit = 3 * time.Minute
)

// A hostWorker is a worker of one thread, on a host of its own. The zero value has a whole core and a link of linkRate.
type hostWorker struct {
	speed     float64 // as a part of an equal worker's; 0 is all of that
	cores     float64 // the quota that gives it that speed
	rate      string  // as tc writes it
	roundTrip time.Duration
	// joinsAfter is the step after which it is started, or 0 if the first step waits for it.
	joinsAfter int
}

// A hostLayout puts the coordinator on the first host, and the first worker too unless the coordinator is apart.
type hostLayout struct {
	workers          []hostWorker
	coordinatorApart bool
	noSpares         bool
}

func equalHosts(count int) hostLayout { return hostLayout{workers: make([]hostWorker, count)} }

func (l hostLayout) hostOf(worker int) int {
	if l.coordinatorApart {
		return worker + 2
	}
	return worker + 1
}

func (l hostLayout) lastHost() int { return l.hostOf(len(l.workers) - 1) }

// A hostRun is a job on hosts that are network namespaces, with the secret set.
type hostRun struct {
	layout    hostLayout
	hosts     namespaces
	binary    string
	delayLine string
	env       []string

	ctx      context.Context // ends with the run, and ends its processes
	end      context.CancelCauseFunc
	started  sync.WaitGroup
	quotas   []cpuQuota
	timeline timeline
}

// runOnHosts takes the job's file and flags.
func (b *bench) runOnHosts(job []string, layout hostLayout) (_ timeline, err error) {
	r := &hostRun{layout: layout, env: []string{"LOCKSTEP_SECRET=" + rand.Text()}}
	if r.binary, err = b.build("./cmd/lockstep"); err != nil {
		return timeline{}, err
	}
	if r.delayLine, err = b.build("./bench/delayline"); err != nil {
		return timeline{}, err
	}
	dir, err := os.MkdirTemp(b.scratch, "run-")
	if err != nil {
		return timeline{}, err
	}
	// An interrupted run must still remove its namespaces and cgroups.
	ctx, stopCatching := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stopCatching()
	ctx, cancel := context.WithTimeoutCause(ctx, hostRunLimit, fmt.Errorf("the run took more than %v", hostRunLimit))
	defer cancel()
	r.ctx, r.end = context.WithCancelCause(ctx)
	err = withHosts(layout.lastHost(), func(hosts namespaces) error {
		r.hosts = hosts
		return errors.Join(r.run(job, dir), r.cleanUp())
	})
	return r.timeline, errors.Join(err, os.RemoveAll(dir))
}

func (r *hostRun) run(job []string, dir string) error {
	first := 0
	for i, w := range r.layout.workers {
		if err := r.shapeLink(r.layout.hostOf(i), w); err != nil {
			return err
		}
		if w.joinsAfter == 0 {
			first++
		}
	}
	coordinator, stdout, err := r.hosts.on(1, r.env, r.binary, "coordinator").with(job...).
		with("--run", dir, "--listen", coordinatorAddress, "--min-workers", strconv.Itoa(first), fmt.Sprint("--no-spares=", r.layout.noSpares), "--json").startPiped()
	if err != nil {
		return err
	}
	context.AfterFunc(r.ctx, coordinator.kill)
	if err := coordinator.followEvents(stdout, r.observe); err != nil {
		return errors.Join(context.Cause(r.ctx), err)
	}
	t := &r.timeline
	t.coordinatorMiB = coordinator.lifetimePeakMiB()
	if t.stateBytes, err = checkpointSize(dir); err != nil {
		return err
	}
	status, err := command{args: []string{r.binary, "status", dir, "--json"}}.output()
	if err = cmp.Or(err, json.Unmarshal(status, &t.status)); err != nil {
		return err
	}
	if t.sharedSteps == 0 {
		return r.countLastWorkersBytes()
	}
	return nil
}

func (r *hostRun) shapeLink(host int, w hostWorker) error {
	if w.rate != "" {
		if err := r.hosts.limit(host, w.rate); err != nil {
			return err
		}
	}
	if w.roundTrip == 0 {
		return nil
	}
	stop, err := r.hosts.moveAway(host, w.roundTrip, r.delayLine)
	if err == nil {
		r.started.Go(func() {
			<-r.ctx.Done()
			stop()
		})
	}
	return err
}

func (r *hostRun) observe(e event) (err error) {
	t := &r.timeline
	switch e.Event {
	case "listening":
		return r.startWorkers(0)
	case "step":
		return errors.Join(r.recordStep(e), r.startWorkers(e.Step))
	case "checkpoint":
		if t.checkpoints++; t.checkpoints == 1 {
			t.coordinatorReceived, err = r.hosts.receivedBytes(1)
		}
	case "resumed":
		return fmt.Errorf("the run went back to step %d", e.Step)
	case "done":
		t.done = e
	}
	return err
}

func (r *hostRun) recordStep(e event) error {
	t := &r.timeline
	if t.stepEnds = append(t.stepEnds, e.Time); e.Workers < len(r.layout.workers) {
		return nil
	}
	if t.sharedSteps++; t.sharedSteps > 1 {
		return nil
	}
	return r.countLastWorkersBytes()
}

func (r *hostRun) countLastWorkersBytes() (err error) {
	r.timeline.joinerReceived, err = r.hosts.receivedBytes(r.layout.lastHost())
	return err
}

// startWorkers starts those that join after a step.
func (r *hostRun) startWorkers(step int) error {
	for i, w := range r.layout.workers {
		if w.joinsAfter != step {
			continue
		}
		p := r.hosts.on(r.layout.hostOf(i), r.env, r.binary, "worker", "--join", coordinatorAddress, "--threads", "1").prepare()
		if err := p.Start(); err != nil {
			return p.explain(err)
		}
		context.AfterFunc(r.ctx, p.kill)
		r.started.Go(func() {
			if err := p.wait(); err != nil { // A worker that has failed would look like one that does no harm.
				r.end(err)
			}
		})
		if err := r.slowDown(p, w.cores); err != nil {
			return err
		}
	}
	return nil
}

func (r *hostRun) slowDown(p *process, cores float64) error {
	if cores == 0 {
		return nil
	}
	quota, err := newCPUQuota(cores)
	if err != nil {
		return err
	}
	r.quotas = append(r.quotas, quota)
	return quota.add(p.Process.Pid)
}

func (r *hostRun) cleanUp() (err error) {
	r.end(nil)
	r.started.Wait()
	for _, quota := range r.quotas {
		err = errors.Join(err, quota.remove())
	}
	return err
}

func checkpointSize(run string) (float64, error) {
	files, err := filepath.Glob(filepath.Join(run, "checkpoints", "*.safetensors"))
	if len(files) == 0 {
		return 0, errors.Join(err, errors.New("the run left no checkpoint"))
	}
	info, err := os.Stat(files[0])
	if err != nil {
		return 0, err
	}
	return float64(info.Size()), nil
}
