package cluster

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"os"
	"slices"

	"github.com/lockstep/lockstep/replica"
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
	// FetchedBytes is how much of the inputs each worker keeps, by name, under [Config.RemoteInputs].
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

func (r *Result) read(dir string) error {
	run, err := store.Read(dir)
	if err != nil {
		return err
	}
	last, _, err := run.LoadCheckpoint()
	if err != nil {
		return err
	}
	r.State = last.State
	tags, err := run.Tags()
	if err != nil {
		return err
	}
	for _, tag := range tags {
		for point, err := range run.Points(tag.Name, 0, math.MaxInt64) {
			if err != nil {
				return err
			}
			r.Points = append(r.Points, point)
		}
	}
	slices.SortStableFunc(r.Points, func(a, b summary.Point) int { return cmp.Compare(a.Step, b.Step) })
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
			r.FetchedBytes[w.name] += info.Size()
		}
	}
	return nil
}
