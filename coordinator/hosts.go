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
	for id, w := range l.workers.byID {
		if slices.Equal(w.effort.replicas, hosts[id]) {
			continue
		}
		w.effort.replicas = hosts[id]
		event := store.Event{Kind: hostsEvent, Step: l.step.number, Worker: w.hello.Name, PID: w.hello.PID, Detail: spans(hosts[id])}
		if err := l.run.AddEvent(event); err != nil {
			return err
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
