package coordinator

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/store"
)

const (
	statusEvery = 250 * time.Millisecond
	// averagedSteps is about how many steps an average looks back.
	averagedSteps = 64
)

// Status returns what the run was doing a quarter of a second ago, at most. Any goroutine may call it.
func (c *Coordinator) Status() store.Status {
	if s := c.status.Load(); s != nil {
		return *s
	}
	return store.Status{}
}

// average is the mean of the first values, and then a moving one.
type average struct {
	value time.Duration
	count int
}

func (a *average) add(d time.Duration) {
	a.count = min(a.count+1, averagedSteps)
	a.value += (d - a.value) / time.Duration(a.count)
}

// effort is how a worker spends its steps, by its own reports.
type effort struct {
	computing, applying average
	inStep              struct{ computing, applying time.Duration }
	replicas            []tree.Range
}

func (e *effort) add(applied *pb.Applied) {
	e.inStep.computing += time.Duration(applied.GetComputingNanos())
	e.inStep.applying += time.Duration(applied.GetApplyingNanos())
	if applied.GetEndsStep() {
		e.computing.add(e.inStep.computing)
		e.applying.add(e.inStep.applying)
		e.inStep.computing, e.inStep.applying = 0, 0
	}
}

func (l *loop) publishStatus() {
	s := store.Status{
		Time: time.Now(), Step: l.steps.last, Checkpoint: l.saver.step, Waiting: l.planner.Waiting(), Failure: l.failure,
		StepTime: l.stepTime.value, SamplesPerSecond: l.steps.meter.samplesPerSecond(),
	}
	for _, id := range slices.Sorted(maps.Keys(l.peers)) {
		p := l.peers[id]
		w := store.WorkerStatus{
			Name: p.name(), PID: int(p.hello.GetPid()), Kernel: fmt.Sprintf("%.*s", maxName, p.hello.GetKernel()), Threads: int(p.hello.GetThreads()),
			Role: l.planner.Role(id), Replicas: spans(p.effort.replicas), Computing: p.effort.computing.value, Applying: p.effort.applying.value,
		}
		if w.Replicas != "" && w.Computing+w.Applying > s.Computing+s.Applying {
			s.Computing, s.Applying = w.Computing, w.Applying
		}
		s.Workers = append(s.Workers, w)
	}
	s.Exchanging = max(s.StepTime-s.Computing-s.Applying, 0)
	l.status.Store(new(s))
	if l.windingUp { // the wait will be over when anyone reads this from the folder
		s.Waiting = ""
	}
	l.run.SetStatus(s)
}
