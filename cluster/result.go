package cluster

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/lockstep/lockstep/internal/worker/inputs"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

// Result is a finished run, as read back from its folder.
type Result struct {
	store.Result
	// State is the program's after the last step.
	State replica.Tensors
	// Points are all summaries, by step and then by tag.
	Points []summary.Point
	// FetchedBytes is how much of the inputs each worker keeps, by name, under [Config.FetchInputs].
	FetchedBytes map[string]int64
}

// Scalars returns the values of a tag, step by step.
func (r Result) Scalars(tag string) []float64 {
	var values []float64
	for _, point := range r.Points {
		if point.Tag == tag {
			values = append(values, point.Value.Scalar())
		}
	}
	return values
}

func (r *Result) read(ctx context.Context, dir string) (err error) {
	run, err := runview.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	last, _, err := run.Checkpoint(ctx)
	if err != nil {
		return err
	}
	r.State = last.State
	for points, err := range run.Steps(ctx, runview.Query{}) {
		if err != nil {
			return err
		}
		r.Points = append(r.Points, points...)
	}
	return nil
}

func (r *Result) countFetched(workers []*worker) error {
	r.FetchedBytes = map[string]int64{}
	for _, w := range workers {
		blocks, err := os.ReadDir(w.cacheDir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		r.FetchedBytes[w.name] = 0 // a replacement shares the name and the folder
		for _, block := range blocks {
			info, err := block.Info()
			if err != nil {
				return err
			}
			r.FetchedBytes[w.name] += inputs.BytesHeld(info.Size())
		}
	}
	return nil
}
