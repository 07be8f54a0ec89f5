package report

import (
	"encoding/json"
	"io"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/store"
)

// These types are the JSON events. Scripts rely on every name in them.
type (
	eventHead struct {
		Event coordinator.EventKind `json:"event"`
		Time  float64               `json:"time"`
	}
	listeningEvent struct {
		eventHead
		Address string `json:"address"`
	}
	standbyEvent struct {
		eventAtStep
		Address string `json:"address"`
		Leader  string `json:"leader"`
	}
	otherCoordinatorEvent struct {
		listeningEvent
		PID int `json:"pid"`
	}
	workerEvent struct {
		eventHead
		Name string `json:"name"`
		PID  int    `json:"pid"`
	}
	workerEventWithReason struct {
		workerEvent
		Reason string `json:"reason"`
	}
	eventAtStep struct {
		eventHead
		Step int64 `json:"step"`
	}
	stepEvent struct {
		eventAtStep
		Workers int `json:"workers"`
	}
	adviceEvent struct {
		eventAtStep
		Text string `json:"text"`
	}
	doneEvent struct {
		eventAtStep
		WeightsSHA256    string            `json:"weights_sha256"`
		SamplesPerSecond number            `json:"samples_per_s"`
		TokensPerSecond  *number           `json:"tokens_per_s,omitempty"`
		Metrics          map[string]number `json:"metrics"`
	}
)

// WriteEvent writes an event of a job as one line of JSON, unless it is only meant for people.
func WriteEvent(w io.Writer, job store.Job, e coordinator.Event) error {
	head := eventHead{e.Kind, float64(e.Time.UnixMicro()) / 1e6}
	out := json.NewEncoder(w)
	switch e.Kind {
	case coordinator.Listening:
		return out.Encode(listeningEvent{head, e.Address})
	case coordinator.Standby:
		return out.Encode(standbyEvent{eventAtStep{head, e.Step}, e.Address, e.Name})
	case coordinator.StandbyJoined, coordinator.StandbyLeft:
		return out.Encode(otherCoordinatorEvent{listeningEvent{head, e.Address}, e.PID})
	case coordinator.WorkerJoined:
		return out.Encode(workerEvent{head, e.Name, e.PID})
	case coordinator.WorkerLeft, coordinator.WorkerSpare:
		return out.Encode(workerEventWithReason{workerEvent{head, e.Name, e.PID}, e.Reason})
	case coordinator.Step:
		return out.Encode(stepEvent{eventAtStep{head, e.Step}, e.Workers})
	case coordinator.Checkpoint, coordinator.Resumed:
		return out.Encode(eventAtStep{head, e.Step})
	case coordinator.Advice:
		return out.Encode(adviceEvent{eventAtStep{head, e.Step}, e.Reason})
	case coordinator.Done:
		metrics := make(map[string]number, len(e.Result.Metrics))
		for tag, value := range e.Result.Metrics {
			metrics[tag] = number(value)
		}
		done := doneEvent{eventAtStep{head, e.Result.Step}, e.Result.WeightsSHA256, number(e.Result.SamplesPerSecond), nil, metrics}
		if tokens := tokensPerSample(job); tokens > 0 {
			done.TokensPerSecond = new(done.SamplesPerSecond * number(tokens))
		}
		return out.Encode(done)
	default:
		return nil
	}
}
