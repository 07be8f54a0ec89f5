// Package liverun reads a run through its coordinator, since bbolt's lock keeps readers out while it trains.
//
// A reader asks the same queries of a folder and of a coordinator. Each is answered
// whole from short transactions, so a reader that stalls holds nothing.
package liverun

import (
	"fmt"

	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

// A page of points ends at whichever of these comes first.
const (
	pagePoints = 1 << 15
	// pageOthers is for values that are no scalars, which may have 1 MiB each.
	pageOthers = 64
)

// Subject is what a query asks for.
type Subject int

// The subjects. Their numbers travel, as do the names of an Answer's fields: changing either needs a new protocolVersion.
const (
	Description Subject = iota
	Tags
	Events
	Points
)

// Query is one request. Tag, From and To are for Points.
type Query struct {
	Subject  Subject
	Tag      string
	From, To int64
}

// Answer has the fields of its query's subject.
type Answer struct {
	Description store.Description
	Tags        []store.Tag
	Events      []store.Event
	Page        Page
}

// Page is the first points of a query, by column.
type Page struct {
	Collections []string
	Steps       []int64
	Scalars     []float64       // of a scalar tag
	Others      []summary.Value // of any other
	More        bool
}

// Value returns that of the page's point i.
func (p Page) Value(i int) summary.Value {
	if len(p.Others) > 0 {
		return p.Others[i]
	}
	return summary.ScalarValue(p.Scalars[i])
}

// Answer reads what q asks for.
func (q Query) Answer(run *store.Reader) (a Answer, err error) {
	switch q.Subject {
	case Description:
		a.Description, err = run.Describe()
	case Tags:
		a.Tags, err = run.Tags()
	case Events:
		a.Events, err = run.Events()
	case Points:
		a.Page, err = q.page(run)
	default:
		err = fmt.Errorf("there is no subject %d", q.Subject)
	}
	return a, err
}

func (q Query) page(run *store.Reader) (p Page, err error) {
	for point, err := range run.Points(q.Tag, q.From, q.To) {
		if err != nil {
			return Page{}, err
		}
		if p.More = len(p.Scalars) == pagePoints || len(p.Others) == pageOthers; p.More {
			break
		}
		p.Collections, p.Steps = point.Collections, append(p.Steps, point.Step)
		if point.Value.Kind() == summary.KindScalar {
			p.Scalars = append(p.Scalars, point.Value.Scalar())
		} else {
			p.Others = append(p.Others, point.Value)
		}
	}
	return p, nil
}
