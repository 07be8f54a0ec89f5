package page

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

var errReplaced = errors.New("another run has taken its folder; start lockstep ui again to see that one")

// shownRun is a run and what has been read of it.
type shownRun struct {
	Run
	mu     sync.Mutex
	id     string
	series map[string]*series
}

// overview is what the page asks for at every poll. Its cost does not depend on the number of points.
type overview struct {
	Name string `json:"name"`
	// State is training, finished, stopped, gone or unreadable. The last two come with a Problem alone.
	State   string       `json:"state"`
	Problem string       `json:"problem,omitempty"`
	Steps   int64        `json:"steps"`
	Job     string       `json:"job"`
	Weights string       `json:"weights,omitempty"`
	Status  store.Status `json:"status"`
	// WhySpare has an entry for each of the status's workers, if any is a spare.
	WhySpare []string  `json:"why_spare,omitempty"`
	Tags     []tagLine `json:"tags"`
}

type tagLine struct {
	Name     string `json:"name"`
	Kind     string `json:"kind"`
	LastStep int64  `json:"last_step"`
	// Last is a scalar's last value, as text because JSON has no NaN.
	Last string `json:"last,omitempty"`
}

func (s *shownRun) overview(ctx context.Context) overview {
	o, err := s.readOverview(ctx)
	switch {
	case errors.Is(err, store.ErrNotARun), errors.Is(err, fs.ErrNotExist), errors.Is(err, errReplaced):
		return overview{Name: s.Name, State: "gone", Problem: err.Error()}
	case err != nil:
		return overview{Name: s.Name, State: "unreadable", Problem: err.Error()}
	}
	return o
}

func (s *shownRun) readOverview(ctx context.Context) (overview, error) {
	d, err := s.describe(ctx)
	if err != nil {
		return overview{}, err
	}
	o := overview{Name: s.Name, State: "stopped", Steps: d.Job.Steps, Job: d.Job.Source, Status: d.Status, Tags: []tagLine{}}
	if d.Result != nil {
		o.State, o.Weights, o.Status.Step = "finished", d.Result.WeightsSHA256, d.Result.Step
	} else if d.Training {
		o.State = "training"
	}
	if kept := len(d.Checkpoints); kept > 0 {
		o.Status.Checkpoint = d.Checkpoints[kept-1].Step
	}
	if o.Job == "" {
		job, err := json.MarshalIndent(d.Job, "", "  ")
		if err != nil {
			return overview{}, err
		}
		o.Job = string(job)
	}
	if o.WhySpare, err = s.whySpare(ctx, d.Status.Workers); err != nil {
		return overview{}, err
	}
	tags, err := s.View.Tags(ctx, runview.Query{})
	for _, tag := range tags {
		line := tagLine{Name: tag.Name, Kind: tag.Kind.String(), LastStep: tag.LastStep}
		if tag.Kind == summary.KindScalar {
			line.Last = tag.Last.String()
		}
		o.Tags = append(o.Tags, line)
		o.Status.Step = max(o.Status.Step, tag.LastStep)
	}
	return o, err
}

func (s *shownRun) whySpare(ctx context.Context, workers []store.WorkerStatus) (reasons []string, err error) {
	if !slices.ContainsFunc(workers, report.IsSpare) {
		return nil, nil
	}
	events, err := s.View.Events(ctx)
	for _, w := range workers {
		reasons = append(reasons, report.WhySpare(w, events))
	}
	return reasons, err
}

// describe refuses a run other than the first that it saw, whose points must not join those already read.
func (s *shownRun) describe(ctx context.Context) (runview.Description, error) {
	d, err := s.View.Describe(ctx)
	if err != nil {
		return d, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.id != "" && s.id != d.ID {
		return d, errReplaced
	}
	s.id = d.ID
	return d, nil
}
