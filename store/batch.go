package store

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lockstep/lockstep/summary"
)

const (
	// batchDelay is how long a batch gathers. With the commit, a point is on the disk within a quarter second.
	batchDelay = 200 * time.Millisecond
	// maxBatchSize bounds the points and events that wait in memory, at about 12 MB.
	// It is more than a second's worth at 300,000 points a second.
	maxBatchSize = 500_000
	// pointBytes is about what a scalar takes while it waits. A larger value counts as that many more.
	pointBytes = 24
)

// batch is what waits for the next transaction.
type batch struct {
	size     int
	lastStep int64 // of its points
	series   map[string]*pendingSeries
	events   [][]byte
	members  *[]string // nil if unchanged
}

type pendingSeries struct {
	isNew       bool
	collections []string
	points      []pendingPoint
	values      []byte // those of the points, encoded
}

type pendingPoint struct {
	step int64
	size int // of its value
}

// seriesEnd is what the next point of a tag must agree with.
type seriesEnd struct {
	step        int64
	kind        summary.Kind
	collections []string
}

// Append adds points to the run. They reach the disk within a quarter second, and Append waits for
// that only when very many are pending.
//
// A tag keeps its kind and collections, and its steps ascend: to write a step again, call Rewind first.
// Append stops at the first point that it refuses, and keeps those before it.
func (w *Writer) Append(points ...summary.Point) error {
	return w.enqueue(func() error {
		for _, p := range points {
			if err := w.addPoint(p); err != nil {
				return err
			}
		}
		return nil
	})
}

// AddEvent adds an event to the next batch. A zero Time means now.
func (w *Writer) AddEvent(event Event) error {
	if event.Time.IsZero() {
		event.Time = time.Now()
	}
	event.Time = event.Time.UTC()
	return w.enqueue(func() error {
		encoded, err := json.Marshal(event)
		if err != nil {
			return err
		}
		w.pending.events = append(w.pending.events, encoded)
		w.pending.size++
		return nil
	})
}

// SetMembers saves the gossip addresses of the run's members with the next batch, so that a coordinator
// that restarts can find them.
func (w *Writer) SetMembers(addresses []string) error {
	return w.enqueue(func() error {
		if !slices.Equal(addresses, w.members) {
			w.members = slices.Clone(addresses)
			w.pending.members = new(w.members)
			w.pending.size++
		}
		return nil
	})
}

// enqueue lets add change the pending batch, and sees to it that the batch gets written.
func (w *Writer) enqueue(add func() error) error {
	w.mu.Lock()
	err := w.err
	if err == nil {
		err = add()
	}
	if w.pending.size > 0 && w.timer == nil {
		w.timer = time.AfterFunc(batchDelay, func() { _ = w.flush(nil) }) // the next call returns its error
	}
	full := w.pending.size >= maxBatchSize
	w.mu.Unlock()
	if err == nil && full {
		err = w.flush(nil)
	}
	return inRun(w.dir, err)
}

func (w *Writer) addPoint(p summary.Point) error {
	end, known := w.ends[p.Tag]
	switch {
	case !known:
		if err := p.Validate(); err != nil {
			return err
		}
		end = seriesEnd{kind: p.Value.Kind(), collections: slices.Clone(p.Collections)}
	case p.Step <= end.step:
		return fmt.Errorf("summary %s: step %d does not come after step %d, which the run already has", p.Tag, p.Step, end.step)
	case p.Value.Kind() != end.kind:
		return fmt.Errorf("summary %s: step %d has a %v, but earlier steps have a %v", p.Tag, p.Step, p.Value.Kind(), end.kind)
	case !slices.Equal(p.Collections, end.collections):
		return fmt.Errorf("summary %s: step %d is in the collections %q, but earlier steps are in %q", p.Tag, p.Step, p.Collections, end.collections)
	}
	end.step = p.Step
	w.ends[p.Tag] = end

	s := w.pending.series[p.Tag]
	if s == nil {
		s = &pendingSeries{isNew: !known, collections: end.collections}
		if w.pending.series == nil {
			w.pending.series = map[string]*pendingSeries{}
		}
		w.pending.series[p.Tag] = s
	}
	values, err := p.Value.AppendBinary(s.values)
	if err != nil {
		return err
	}
	size := len(values) - len(s.values)
	s.points, s.values = append(s.points, pendingPoint{p.Step, size}), values
	w.pending.size, w.pending.lastStep = w.pending.size+1+size/pointBytes, max(w.pending.lastStep, p.Step)
	return nil
}

func (w *Writer) setEnds(tags []Tag) {
	w.ends, w.storedStep = make(map[string]seriesEnd, len(tags)), 0
	for _, tag := range tags {
		w.ends[tag.Name], w.storedStep = seriesEnd{tag.LastStep, tag.Kind, tag.Collections}, max(w.storedStep, tag.LastStep)
	}
}

func (w *Writer) takeBatch() batch {
	if w.timer != nil {
		w.timer.Stop()
	}
	pending := w.pending
	w.pending, w.timer = batch{}, nil
	return pending
}

func (b batch) write(t tables, m *manifest) error {
	// bbolt splits pages only at the commit, so many keys out of order would take quadratic time.
	for _, tag := range slices.Sorted(maps.Keys(b.series)) {
		if err := t.appendPoints(m, tag, b.series[tag]); err != nil {
			return err
		}
	}
	for _, event := range b.events {
		if err := t.events.put(eventKey(m.Events), event); err != nil {
			return err
		}
		m.Events++
	}
	if b.members != nil {
		m.Members = *b.members
	}
	return nil
}
