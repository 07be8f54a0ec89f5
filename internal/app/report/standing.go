package report

import (
	"context"

	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
)

// A Standing is how far a run has come, at one moment.
type Standing struct {
	runview.Description
	Dir  string
	Tags []store.Tag
}

// ReadStanding reads where the run in dir stands.
func ReadStanding(ctx context.Context, run *runview.Run, dir string) (s Standing, err error) {
	s.Dir = dir
	if s.Description, err = run.Describe(ctx); err == nil {
		s.Tags, err = run.Tags(ctx, runview.Query{})
	}
	return s, err
}

// State is "finished", "training" or "stopped", which covers a crash too.
func (s Standing) State() string {
	switch {
	case s.Result != nil:
		return "finished"
	case s.Training:
		return "training"
	}
	return "stopped"
}

// Stored returns the step up to which the run's summaries are in its folder.
func (s Standing) Stored() int64 {
	if s.Result != nil {
		return s.Result.Step
	}
	step := s.checkpointStep()
	for _, tag := range s.Tags {
		step = max(step, tag.LastStep)
	}
	return step
}

func (s Standing) checkpointStep() int64 {
	if len(s.Checkpoints) == 0 {
		return 0
	}
	return s.Checkpoints[len(s.Checkpoints)-1].Step
}
