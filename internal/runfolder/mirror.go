package runfolder

import (
	"errors"
	"path/filepath"
)

// ErrAnotherRun is the error of a standby whose folder holds another run than the one that it joins.
var ErrAnotherRun = errors.New("the folder holds another run")

// Package store sets these, as its public API has no place for them. A writer is a *store.Writer, and a job is in JSON.
var (
	// OpenMirror is store.Open for a copy of the run with that ID.
	OpenMirror func(dir, id string, job []byte) (writer any, err error)
	// CheckNew refuses a folder in which no run may be made, and does not change it.
	CheckNew func(dir string) error
	// MirrorOf returns the rest of what copying a run needs of a writer, on either side.
	MirrorOf func(writer any) Mirror
)

// A Mirror is a run that is open for writing. It is safe for concurrent use, but for SetJob.
type Mirror interface {
	Extent() Extent
	// Events returns a page of the events on the disk, as they are stored.
	Events(from int64) (events [][]byte, more bool, err error)
	// SetEvents writes such a page over the run's own events, together with all that is pending. Unless there are more, the events end with it.
	SetEvents(from int64, events [][]byte, more bool) error
	// SetJob replaces the job with one of the same identity.
	SetJob(job []byte) error
}

// An Extent is how much of a run is on the disk.
type Extent struct {
	Step       int64 // the last that has a point or a checkpoint; no earlier step lacks a point
	Checkpoint int64 // the step of the newest, or 0
	Rewinds    int   // since the run was opened; points that were read during one may be incomplete
}

// These are the kinds of the stored events that say who leads and who stands by. Each has a gossip address as its worker.
const (
	LeaderEvent        = "leader" // it has no standby yet
	StandbyJoinedEvent = "standby_joined"
	StandbyReadyEvent  = "standby_ready" // it has caught up
	StandbyLeftEvent   = "standby_left"
)

// Inputs is the subfolder that has a standby's copies of the job's inputs.
const Inputs = "inputs"

// InputPath is where a standby keeps its copy of an input. The name stays, as a program may choose a format by it.
func InputPath(dir, sha256, originalPath string) string {
	return filepath.Join(dir, Inputs, filepath.Base(sha256), filepath.Base(originalPath))
}
