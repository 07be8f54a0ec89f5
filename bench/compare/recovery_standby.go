package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// standbyRunLimit ends a run in which nobody takes over.
const standbyRunLimit = 10 * time.Minute

// A standbyRun is the reference job on a coordinator and two workers of one thread, all started by hand.
type standbyRun struct {
	flags   []string // of the job
	standby bool
	signal  string // that the leader gets after faultStep, if any

	binary, dir string
	ctx         context.Context // ends with the run, and ends its processes
	end         context.CancelCauseFunc
	started     sync.WaitGroup

	mutex       sync.Mutex
	stepEnds    []float64 // in seconds, under any leader
	checkpoints int
}

var errRunDone = errors.New("the run is done")

// leaderLost watches the rest of the run too, as the workers may come to the standby one by one.
func (r *recovery) leaderLost(fault, signal string) error {
	run := &standbyRun{standby: true, signal: signal}
	if err := run.complete(r.bench); err != nil {
		return err
	}
	var longest float64
	for i := faultStep; i < len(run.stepEnds); i++ {
		longest = max(longest, run.stepEnds[i]-run.stepEnds[i-1])
	}
	r.add("Longest wait between steps after a "+fault+" of the leader, s", longest)
	return nil
}

// standbyCost times runs that are long enough for several checkpoints. The two kinds take turns at going first.
func (r *recovery) standbyCost() error {
	const name = "Time added by a standby, %"
	seconds, first := map[bool]float64{}, len(r.figures[name])%2 == 0
	for _, standby := range []bool{first, !first} {
		run := &standbyRun{standby: standby, flags: []string{"--set", "epochs=20"}}
		if err := run.complete(r.bench); err != nil {
			return err
		}
		if seconds[standby] = run.stepEnds[len(run.stepEnds)-1] - run.stepEnds[0]; standby {
			r.add("Checkpoints that the standby had to copy", float64(run.checkpoints))
		}
	}
	r.add(name, 100*(seconds[true]/seconds[false]-1))
	return nil
}

// complete returns when a coordinator is done, and no process is left.
func (r *standbyRun) complete(b *bench) (err error) {
	if r.binary, err = b.build("./cmd/lockstep"); err != nil {
		return err
	}
	if r.dir, err = os.MkdirTemp(b.scratch, "run-"); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), standbyRunLimit, fmt.Errorf("the run took more than %v", standbyRunLimit))
	defer cancel()
	r.ctx, r.end = context.WithCancelCause(ctx)
	r.start(r.observeLeader, r.signal != "", slices.Concat(r.coordinator("first"), []string{referenceJob, "--min-workers", "2"}, r.flags)...)
	r.started.Wait()
	if slices.Sort(r.stepEnds); !errors.Is(context.Cause(r.ctx), errRunDone) {
		return errors.Join(errors.New("the run did not finish"), context.Cause(r.ctx))
	}
	return os.RemoveAll(r.dir)
}

func (r *standbyRun) coordinator(folder string) []string {
	return []string{"coordinator", "--json", "--no-spares", "--run", filepath.Join(r.dir, folder)}
}

// start ends the run if the process fails, unless it is a victim.
func (r *standbyRun) start(observe func(e event, pid int) error, victim bool, args ...string) {
	p, stdout, err := command{args: []string{r.binary}}.with(args...).startPiped()
	if err != nil {
		r.end(err)
		return
	}
	context.AfterFunc(r.ctx, p.kill)
	r.started.Go(func() {
		err := p.followEvents(stdout, func(e event) error { return observe(e, p.Process.Pid) })
		if signalled := p.ProcessState.ExitCode() < 0; err != nil && (!victim || !signalled) {
			r.end(err)
		}
	})
}

// observeLeader starts the workers only once the standby has the inputs, so that their copy is not timed.
func (r *standbyRun) observeLeader(e event, pid int) error {
	switch address := e.Address; {
	case e.Event == "listening" && r.standby:
		startWorkers := sync.OnceFunc(func() { r.startWorkers(address) })
		r.start(func(e event, _ int) error {
			if e.Event == "standby" {
				startWorkers()
			}
			return r.record(e)
		}, false, append(r.coordinator("second"), "--standby", "--join", address)...)
	case e.Event == "listening":
		r.startWorkers(address)
	case e.Event == "step" && e.Step == faultStep && r.signal != "":
		if err := sendSignal(r.signal, pid); err != nil {
			r.end(err)
		}
	}
	return r.record(e)
}

func (r *standbyRun) startWorkers(address string) {
	for range 2 {
		r.start(func(event, int) error { return nil }, false, "worker", "--join", address, "--threads", "1")
	}
}

func (r *standbyRun) record(e event) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	switch e.Event {
	case "step":
		r.stepEnds = append(r.stepEnds, e.Time)
	case "checkpoint":
		r.checkpoints++
	case "resumed": // Steps that are taken again would hide a part of the wait.
		if e.Step < faultStep || r.signal == "" {
			return fmt.Errorf("the run went back to step %d", e.Step)
		}
	case "done":
		r.end(errRunDone)
	}
	return nil
}
