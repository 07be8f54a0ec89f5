// Package rules holds what a coordinator, a simulation and the readers of a run must judge alike.
package rules

import (
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

// CheckSize refuses a job that has nothing to compute, or more replicas than the tree allows.
func CheckSize(job store.Job) error {
	if job.Replicas < 1 || job.Replicas > tree.MaxReplicas || job.Steps < 1 {
		return fmt.Errorf("a job needs 1 to %d replicas and a step, not %d and %d", tree.MaxReplicas, job.Replicas, job.Steps)
	}
	return nil
}

// Metrics returns a finished run's figures: the program's own, or else the scalars of its last step.
func Metrics(own map[string]float64, lastStep []summary.Point) map[string]float64 {
	if len(own) > 0 {
		return own
	}
	scalars := map[string]float64{}
	for _, point := range lastStep {
		if point.Value.Kind() == summary.KindScalar {
			scalars[point.Tag] = point.Value.Scalar()
		}
	}
	return scalars
}

// Promised reports whether a tag's points are the same in every run of a job. Timings, under system/, are not.
func Promised(tag string) bool { return !strings.HasPrefix(tag, "system/") }
