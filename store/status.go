package store

import "time"

// Status is what a run's coordinator was doing at one moment. It is outside the promise.
type Status struct {
	Time time.Time `json:"time"`
	// Step is the last that is over, and Checkpoint the last that is on disk.
	Step       int64 `json:"step"`
	Checkpoint int64 `json:"checkpoint"`
	// StepTime is an average over recent steps, with their pauses and extra rounds.
	StepTime         time.Duration `json:"step_ns"`
	SamplesPerSecond float64       `json:"samples_per_s"`
	// Computing and Applying are those of the slowest worker, and Exchanging is the rest of StepTime.
	Computing  time.Duration `json:"computing_ns"`
	Exchanging time.Duration `json:"exchanging_ns"`
	Applying   time.Duration `json:"applying_ns"`
	// Waiting is what the step was waiting for.
	Waiting string         `json:"waiting"`
	Workers []WorkerStatus `json:"workers"`
	// Failure is the error that ended the run. It is empty for a run that is training or finished, or was interrupted or killed.
	Failure string `json:"failure,omitempty"`
}

// WorkerStatus is one worker in a [Status].
type WorkerStatus struct {
	Name    string `json:"name"`
	PID     int    `json:"pid"`
	Kernel  string `json:"kernel"`
	Threads int    `json:"threads"`
	// Role is "loading", "spare", "joining", "behind" or "working".
	Role string `json:"role"`
	// Replicas are those that it computed in the last step, as in "0-3, 6".
	Replicas string `json:"replicas"`
	// Computing and Applying are its averages over recent steps.
	Computing time.Duration `json:"computing_ns"`
	Applying  time.Duration `json:"applying_ns"`
}

// SetStatus has s saved with whatever is written next, so that it outlives its trainer. s must not be changed afterwards.
func (w *Writer) SetStatus(s Status) { w.status.Store(&s) }
