package store

import (
	"errors"
	"fmt"
	"strings"
)

var (
	// ErrLocked means that another trainer holds the run.
	ErrLocked = errors.New("the run is in use")
	// ErrNotARun means that a folder is missing, or holds something other than a run.
	ErrNotARun = errors.New("not a run")
	// ErrCorrupt means that a file of the run is cut, altered or missing.
	ErrCorrupt = errors.New("the run is damaged")
	// ErrNewerFormat means that a later release wrote the run.
	ErrNewerFormat = errors.New("the run has a newer format")
	// ErrUnknownTag means that the run has no point with a tag.
	ErrUnknownTag = errors.New("unknown tag")
	// ErrClosed means that a Writer, or its Reader, was used after Close.
	ErrClosed = errors.New("the run is closed")
)

// JobChangedError means that a run cannot go on under the job that it was opened with.
type JobChangedError struct {
	// Differences holds one line for each change, as in "optimizer.lr: 0.001, now 0.01".
	Differences []string
}

// Error lists the differences on one line.
func (e *JobChangedError) Error() string {
	return "the job differs from the run's: " + strings.Join(e.Differences, "; ")
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...))
}

// inRun names the run's folder in err, if there is one.
func inRun(dir string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", dir, err)
}
