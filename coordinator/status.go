package coordinator

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/planner"
	"github.com/lockstep/lockstep/internal/tree"
	"github.com/lockstep/lockstep/internal/wire/pb"
	"github.com/lockstep/lockstep/store"
)

const (
	statusEvery = 250 * time.Millisecond
	// averagedSteps is about how many steps an average looks back.
	averagedSteps = 64
	// hostsEvent is the kind of a stored event that gives a worker's replicas from its step on. They may be none.
	hostsEvent = "hosts"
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

// noteHosts adds to the run's history where a step's division differs from the last.
func (l *loop) noteHosts(hosts map[planner.WorkerID][]tree.Range) error {
	for id, p := range l.peers {
		if slices.Equal(p.effort.replicas, hosts[id]) {
			continue
		}
		p.effort.replicas = hosts[id]
		event := store.Event{Kind: hostsEvent, Step: l.steps.last + 1, Worker: p.name(), PID: int(p.hello.GetPid()), Detail: spans(hosts[id])}
		if err := l.run.AddEvent(event); err != nil {
			return inStep(event.Step, err)
		}
	}
	return nil
}

// spans writes nodes that are in order as "0-3, 6".
func spans(nodes []tree.Range) string {
	var parts []string
	for i := 0; i < len(nodes); {
		span := nodes[i]
		for i++; i < len(nodes) && nodes[i].From == span.To; i++ {
			span.To = nodes[i].To
		}
		if span.Len() == 1 {
			parts = append(parts, fmt.Sprint(span.From))
		} else {
			parts = append(parts, fmt.Sprintf("%d-%d", span.From, span.To-1))
		}
	}
	return strings.Join(parts, ", ")
}

func (l *loop) publishStatus() {
	s := store.Status{
		Time: time.Now(), Step: l.steps.last, Checkpoint: l.saver.step, Waiting: l.planner.Waiting(),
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
	l.status.Store(&s)
	l.run.SetStatus(s)
}
