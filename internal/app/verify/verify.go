// Package verify checks a stored run: it tests the run's checksums, and computes its steps again to confirm the same bits.
//
// Call [Read], then [Verifier.Prepare], and then [Verifier.Recompute].
package verify

import (
	"context"
	"fmt"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/internal/network/mirror"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
)

// A Verifier compares a stored run with what the run's job computes on this machine.
type Verifier struct {
	run         *runview.Run
	snapshot    report.Snapshot
	checkpoints []store.Checkpoint
	resumed     map[int64]bool // the steps after which the run was resumed

	// Prepare sets these.
	factory replica.Factory
	job     store.Job // the run's job, with the paths that its inputs have now
}

// Contents says how much a run holds.
type Contents struct {
	Points              int64
	Events, Checkpoints int
	// LastStep is the last step whose summaries are stored.
	LastStep int64
}

// Read reads all of the run in dir, which tests every checksum. The run must stay open while the Verifier is in use.
func Read(ctx context.Context, run *runview.Run, dir string) (*Verifier, Contents, error) {
	checkpoints, err := run.Checkpoints(ctx)
	if err != nil {
		return nil, Contents{}, err
	}
	snapshot, err := report.ReadSnapshot(ctx, run, dir)
	if err != nil {
		return nil, Contents{}, err
	}
	events, err := run.Events(ctx)
	if err != nil {
		return nil, Contents{}, err
	}
	v := &Verifier{run: run, snapshot: snapshot, checkpoints: checkpoints, resumed: map[int64]bool{}}
	for _, e := range events {
		if e.Kind == string(coordinator.Resumed) {
			v.resumed[e.Step] = true
		}
	}
	contents := Contents{Events: len(events), Checkpoints: len(checkpoints), LastStep: snapshot.Stored()}
	for _, err := range run.Points(ctx, runview.Query{}) {
		if err != nil {
			return nil, Contents{}, err
		}
		contents.Points++
	}
	return v, contents, nil
}

// Span returns the checkpoint to start from and the last step to compute. They are the older checkpoint and the
// step of the newer one, where the run has both. The zero checkpoint stands for the start of the run.
func (v *Verifier) Span(fromStart bool) (from store.Checkpoint, last int64) {
	if len(v.checkpoints) == 0 {
		return from, v.snapshot.Stored()
	}
	if len(v.checkpoints) > 1 && !fromStart {
		from = v.checkpoints[0]
	}
	return from, v.checkpoints[len(v.checkpoints)-1].Step
}

// Prepare checks that this release can give the run's bits, and finds the run's inputs.
// It looks for an input that has moved among dataPaths, which are files and folders. The factory builds the run's program.
func (v *Verifier) Prepare(factory replica.Factory, dataPaths []string) (err error) {
	if version := v.snapshot.Run.Arithmetic; version != kernel.ArithmeticVersion {
		return fmt.Errorf("%s has arithmetic version %d, and this release %d, which gives other bits: verify it with the release that made it",
			v.snapshot.Dir, version, kernel.ArithmeticVersion)
	}
	v.factory = factory
	job, _ := mirror.UseOwnInputs(v.snapshot.Dir, v.snapshot.Run.Job)
	v.job, err = locateInputs(job, dataPaths)
	return err
}
