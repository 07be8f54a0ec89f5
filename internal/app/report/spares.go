package report

import (
	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/store"
)

// IsSpare reports whether a worker waits for a place.
func IsSpare(w store.WorkerStatus) bool { return w.Role == "spare" }

// WhySpare finds in a run's events why a worker is a spare. It is empty for any other, and for a spare that is about to join.
func WhySpare(w store.WorkerStatus, events []store.Event) string {
	var told store.Event
	for _, e := range events {
		switch {
		case !IsSpare(w) || e.Worker != w.Name || e.PID != w.PID:
		case e.Kind == string(coordinator.WorkerSpare):
			told = e
		case e.Kind == string(coordinator.WorkerJoined), e.Kind == "hosts" && e.Detail != "" && e.Step > told.Step+1: // it has worked since
			told = store.Event{}
		}
	}
	return told.Detail
}
