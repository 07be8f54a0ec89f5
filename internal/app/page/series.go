package page

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

// digest keeps as much of one tag's points as the page can show, in bounded memory.
type digest interface {
	add(step int64, value summary.Value)
	// draw returns a drawing that later calls of add leave alone.
	draw() drawing
}

// drawing has the fields of one kind of summary.
type drawing struct {
	// Points holds the steps and values of a scalar, and Means the mean step, mean value and count of each stretch.
	Points     [][2]float64 `json:"points,omitempty"`
	Means      [][3]float64 `json:"means,omitempty"`
	NotFinite  []note       `json:"not_finite,omitempty"`
	Histograms []histogram  `json:"histograms,omitempty"`
	Notes      []note       `json:"notes,omitempty"`
}

// series is a digest of the steps before next, so that each poll reads only what is new.
type series struct {
	mu     sync.Mutex
	digest digest
	next   int64
}

func (s *shownRun) readSeries(r *http.Request) (drawing, error) {
	from, err := stepParameter(r, "from")
	if err != nil {
		return drawing{}, err
	}
	to, err := stepParameter(r, "to")
	if err != nil {
		return drawing{}, err
	}
	name := r.FormValue("tag")
	if name == "" || strings.ContainsAny(name, "*?") || to != 0 && to < from {
		return drawing{}, fmt.Errorf("%w: give one tag, and steps in order", errBadRequest)
	}
	if _, err := s.describe(r.Context()); err != nil {
		return drawing{}, err
	}
	tags, err := s.View.Tags(r.Context(), runview.Query{Tags: []string{name}})
	if err != nil {
		return drawing{}, err
	}
	read := &series{}
	if from == 0 && to == 0 {
		read = s.wholeSeries(name)
	}
	return read.extend(r.Context(), s.View, tags[0], from, to)
}

func (s *shownRun) wholeSeries(tag string) *series {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.series[tag] == nil {
		s.series[tag] = &series{}
	}
	return s.series[tag]
}

func (s *series) extend(ctx context.Context, run *runview.Run, tag store.Tag, from, to int64) (drawing, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Steps that are done again give the same bits, so only a series that has shrunk is read anew.
	if s.digest == nil || tag.LastStep < s.next-1 {
		s.digest, s.next = newDigest(tag.Kind), from
	}
	for point, err := range run.Points(ctx, runview.Query{Tags: []string{tag.Name}, From: s.next, To: to}) {
		if err != nil {
			return drawing{}, err
		}
		s.digest.add(point.Step, point.Value)
		s.next = point.Step + 1
	}
	return s.digest.draw(), nil
}

func newDigest(kind summary.Kind) digest {
	switch kind {
	case summary.KindScalar:
		return newCurve()
	case summary.KindHistogram:
		return &histograms{stride: 1}
	default:
		return &notes{}
	}
}
