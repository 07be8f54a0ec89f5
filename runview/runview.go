// Package runview reads a run: its job, result, summaries and events.
//
// It reads finished and crashed runs, never changes them, and keeps no trainer from starting.
// A run that is training right now gives [store.ErrLocked].
package runview

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

// Run is a run that is open for reading. It is safe for concurrent use.
type Run struct{ source source }

// source is where a run's contents come from.
type source interface {
	job() store.Job
	result(ctx context.Context) (store.Result, bool, error)
	tags(ctx context.Context) ([]store.Tag, error)
	points(ctx context.Context, tag string, from, to int64) iter.Seq2[summary.Point, error]
	events(ctx context.Context) ([]store.Event, error)
	close() error
}

// Open opens the run in dir. Its errors are those of [store.Read]; [store.ErrNotARun] names the nearest run, if there is one.
func Open(ctx context.Context, dir string) (*Run, error) {
	source, err := openFolder(ctx, dir)
	if errors.Is(err, store.ErrNotARun) {
		if near, ok := nearestRun(dir); ok {
			err = fmt.Errorf("%w; did you mean %q?", err, near)
		}
	}
	if err != nil {
		return nil, err
	}
	return &Run{source}, nil
}

// Close releases what r holds.
func (r *Run) Close() error { return r.source.close() }

// Job returns the run's job, as of Open.
func (r *Run) Job() store.Job { return r.source.job() }

// Result returns the run's result, or false if it is not finished.
func (r *Run) Result(ctx context.Context) (store.Result, bool, error) { return r.source.result(ctx) }

// Events returns what happened to the run, oldest first.
func (r *Run) Events(ctx context.Context) ([]store.Event, error) { return r.source.events(ctx) }

// Tags describes the tags that q selects, sorted by name. It ignores q's steps.
// A name or pattern that matches no tag gives [store.ErrUnknownTag], with the nearest one.
func (r *Run) Tags(ctx context.Context, q Query) ([]store.Tag, error) {
	all, err := r.source.tags(ctx)
	if err != nil {
		return nil, err
	}
	return q.selectTags(all)
}

// Points yields every point that q selects, by tag and then by step. An error ends the sequence.
// The loop's body may take as long as it likes: nothing is held while it runs.
func (r *Run) Points(ctx context.Context, q Query) iter.Seq2[summary.Point, error] {
	return func(yield func(summary.Point, error) bool) {
		tags, err := r.Tags(ctx, q)
		if err == nil {
			err = q.checkSteps()
		}
		if err != nil {
			yield(summary.Point{}, err)
			return
		}
		for _, tag := range tags {
			for point, err := range r.source.points(ctx, tag.Name, q.From, q.lastStep()) {
				if !yield(point, err) || err != nil {
					return
				}
			}
		}
	}
}
