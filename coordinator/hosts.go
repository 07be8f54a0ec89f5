package coordinator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/store"
)

// hostsEvent is the kind of a stored event that gives a worker's replicas from its step on. They may be none.
const hostsEvent = "hosts"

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
