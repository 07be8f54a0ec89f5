package page

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/store"
)

// timeline says which worker hosted which replica, and what happened meanwhile.
type timeline struct {
	// Replicas holds each replica's stays. One lasts until the next begins.
	Replicas [][]stay      `json:"replicas"`
	Events   []store.Event `json:"events"`
}

type stay struct {
	From   int64  `json:"from"`
	Worker string `json:"worker"`
}

func (s *shownRun) timeline(r *http.Request) (timeline, error) {
	d, err := s.describe(r.Context())
	if err != nil {
		return timeline{}, err
	}
	events, err := s.View.Events(r.Context())
	t := timeline{Replicas: make([][]stay, max(d.Job.Replicas, 0)), Events: []store.Event{}}
	for _, event := range events {
		t.add(event)
	}
	return t, err
}

func (t *timeline) add(event store.Event) {
	switch event.Kind {
	case "hosts":
		for span := range strings.SplitSeq(event.Detail, ", ") {
			first, last := parseSpan(span)
			for replica := first; replica <= min(last, len(t.Replicas)-1); replica++ {
				t.move(replica, stay{event.Step, event.Worker})
			}
		}
		return
	case "resumed": // whoever has a replica does its steps again
		for replica, stays := range t.Replicas {
			if len(stays) > 0 {
				t.move(replica, stay{event.Step + 1, stays[len(stays)-1].Worker})
			}
		}
	}
	t.Events = append(t.Events, event)
}

// move forgets the stays that a rollback has undone.
func (t *timeline) move(replica int, next stay) {
	stays := t.Replicas[replica]
	for len(stays) > 0 && stays[len(stays)-1].From >= next.From {
		stays = stays[:len(stays)-1]
	}
	if len(stays) == 0 || stays[len(stays)-1].Worker != next.Worker {
		stays = append(stays, next)
	}
	t.Replicas[replica] = stays
}

// parseSpan reads "0-3" or "6". Anything else is an empty span.
func parseSpan(span string) (first, last int) {
	from, to, isRange := strings.Cut(span, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.Atoi(from)
	last, lastErr := strconv.Atoi(to)
	if firstErr != nil || lastErr != nil {
		return 0, -1
	}
	return first, last
}
