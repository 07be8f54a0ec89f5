package runview

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/lockstep/lockstep/summary"
)

// Steps yields the points of [Run.Points] step by step: for each step that has any, a new slice of them, by tag.
func (r *Run) Steps(ctx context.Context, q Query) iter.Seq2[[]summary.Point, error] {
	return func(yield func([]summary.Point, error) bool) {
		if err := r.eachStep(ctx, q, func(points []summary.Point) bool { return yield(points, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

// cursor is the next point of one tag.
type cursor struct {
	point summary.Point
	ok    bool
	next  func() (summary.Point, error, bool)
}

func (c *cursor) advance() (err error) {
	c.point, err, c.ok = c.next()
	return err
}

func (r *Run) eachStep(ctx context.Context, q Query, visit func([]summary.Point) bool) error {
	tags, err := r.Tags(ctx, q)
	if err = errors.Join(err, q.checkSteps()); err != nil {
		return err
	}
	cursors := make([]*cursor, len(tags))
	for i, tag := range tags {
		next, stop := iter.Pull2(sequence(func(visit func(summary.Point) error) error {
			return r.eachPoint(ctx, tag.Name, q.From, min(q.lastStep(), tag.LastStep), visit)
		}))
		defer stop()
		cursors[i] = &cursor{next: next}
		if err := cursors[i].advance(); err != nil {
			return err
		}
	}
	for {
		if cursors = slices.DeleteFunc(cursors, func(c *cursor) bool { return !c.ok }); len(cursors) == 0 {
			return nil
		}
		step := cursors[0].point.Step
		for _, c := range cursors {
			step = min(step, c.point.Step)
		}
		var points []summary.Point
		for _, c := range cursors {
			if c.point.Step != step {
				continue
			}
			points = append(points, c.point)
			if err := c.advance(); err != nil {
				return err
			}
		}
		if !visit(points) {
			return nil
		}
	}
}
