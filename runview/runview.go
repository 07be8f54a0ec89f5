// Package runview reads a run: its job, status, result, summaries, events and checkpoints.
//
// It works alike on a run that is finished, crashed or training right now, and across the
// moments in between. It never changes a run, holds up its training or keeps it from being resumed.
package runview

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/network/liverun"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

// handoverPatience is how long a reader waits for a trainer that is starting or ending.
const handoverPatience = 3 * time.Second

// Run is a run that is open for reading. It is safe for concurrent use.
type Run struct {
	dir    string
	source *liverun.Source
}

// Description is a run as it is at one moment.
type Description struct {
	store.Description
	// Training says that a coordinator is serving the run, so that Status is current.
	Training bool
}

// Open opens the run in dir. Its errors are those of [store.Read]: [store.ErrNotARun] names
// the nearest run, if there is one, and [store.ErrLocked] means a trainer that does not answer.
func Open(ctx context.Context, dir string) (*Run, error) {
	r := &Run{dir, liverun.NewSource(dir, handoverPatience)}
	_, err := r.Describe(ctx)
	if errors.Is(err, store.ErrNotARun) {
		if near, ok := nearestRun(dir); ok {
			err = fmt.Errorf("%w; did you mean %q?", err, near)
		}
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Close releases what r holds.
func (r *Run) Close() error {
	r.source.Close()
	return nil
}

// Describe returns the run's job, status, result and list of checkpoints.
func (r *Run) Describe(ctx context.Context) (Description, error) {
	a, training, err := r.source.Ask(ctx, liverun.Query{Subject: liverun.Description})
	return Description{a.Description, training}, err
}

// Events returns what happened to the run, oldest first.
func (r *Run) Events(ctx context.Context) ([]store.Event, error) {
	a, _, err := r.source.Ask(ctx, liverun.Query{Subject: liverun.Events})
	return a.Events, err
}

// Checkpoint returns the newest checkpoint, or false if the run has none yet. Unlike a trainer,
// it never falls back to the older one: a damaged file is [store.ErrCorrupt].
func (r *Run) Checkpoint(ctx context.Context) (store.Checkpoint, bool, error) {
	newest, err := r.loadCheckpoints(ctx, 1)
	if len(newest) == 0 {
		return store.Checkpoint{}, false, err
	}
	return newest[0], true, nil
}

// Checkpoints returns all that the run keeps, the oldest first. A damaged file is [store.ErrCorrupt].
func (r *Run) Checkpoints(ctx context.Context) ([]store.Checkpoint, error) {
	return r.loadCheckpoints(ctx, math.MaxInt)
}

func (r *Run) loadCheckpoints(ctx context.Context, most int) ([]store.Checkpoint, error) {
	var tried []store.CheckpointFile
	var failure error
	for {
		d, err := r.Describe(ctx)
		if err != nil {
			return nil, err
		}
		// A trainer may remove a file between its listing and its reading.
		files := d.Checkpoints[max(len(d.Checkpoints)-most, 0):]
		if failure != nil && slices.Equal(files, tried) {
			return nil, failure
		}
		loaded := make([]store.Checkpoint, len(files))
		for i := 0; i < len(files) && err == nil; i++ {
			loaded[i], err = files[i].Load(r.dir)
		}
		if err == nil {
			return loaded, nil
		}
		tried, failure = files, err
	}
}

// Tags describes the tags that q selects, sorted by name. It ignores q's steps.
// A name or pattern that matches no tag gives [store.ErrUnknownTag], with the nearest one.
func (r *Run) Tags(ctx context.Context, q Query) ([]store.Tag, error) {
	a, _, err := r.source.Ask(ctx, liverun.Query{Subject: liverun.Tags})
	if err == nil {
		err = q.checkNames(a.Tags)
	}
	if err != nil {
		return nil, err
	}
	return q.selectTags(a.Tags), nil
}

// Points yields every point that q selects, by tag and then by step. An error ends the sequence.
// The loop's body may take as long as it likes: nothing is held while it runs.
func (r *Run) Points(ctx context.Context, q Query) iter.Seq2[summary.Point, error] {
	return sequence(func(visit func(summary.Point) error) error {
		tags, err := r.Tags(ctx, q)
		if err = errors.Join(err, q.checkSteps()); err != nil {
			return err
		}
		for _, tag := range tags {
			// Stopping at the last step listed keeps a slow reader from chasing a live run for ever.
			if err := r.eachPoint(ctx, tag.Name, q.From, min(q.lastStep(), tag.LastStep), visit); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *Run) eachPoint(ctx context.Context, tag string, from, to int64, visit func(summary.Point) error) error {
	return r.source.Pages(ctx, tag, from, to, func(a liverun.Answer) error {
		for i, step := range a.Page.Steps {
			if err := visit(summary.Point{Tag: tag, Step: step, Collections: a.Page.Collections, Value: a.Page.Value(i)}); err != nil {
				return err
			}
		}
		return nil
	})
}

var errBreak = errors.New("the caller's loop has ended")

// sequence yields the points that walk visits, and then its error.
func sequence(walk func(visit func(summary.Point) error) error) iter.Seq2[summary.Point, error] {
	return func(yield func(summary.Point, error) bool) {
		err := walk(func(point summary.Point) error {
			if !yield(point, nil) {
				return errBreak
			}
			return nil
		})
		if err != nil && !errors.Is(err, errBreak) {
			yield(summary.Point{}, err)
		}
	}
}
