package summary

import (
	"fmt"
	"slices"
)

// DefaultCollection is the collection of a summary that names none.
const DefaultCollection = "default"

// Scope is where code writes its summaries. It is a small value, good for the call that it was made for
// and for one goroutine at a time. The zero Scope records nothing.
type Scope struct {
	recorder *Recorder
	call     uint64
	prefix   string // empty, or ends in a slash
}

// Skip reports whether the scope records nothing, so that code can spare the work of making a value.
func (s Scope) Skip() bool { return s.recorder == nil || s.recorder.call != s.call }

// In returns the scope called name inside s. The same name gives the same scope again, and an empty
// one gives s.
func (s Scope) In(name string) Scope {
	if s.Skip() {
		return s
	}
	if name = s.recorder.clean(name); name != "" {
		s.prefix += name + "/"
	}
	return s
}

// Scalar records v under name. A mistake, such as an empty name, is reported by [Recorder.End].
func (s Scope) Scalar(name string, v float64, opts ...Option) {
	if !s.Skip() {
		s.record(name, ScalarValue(v), opts)
	}
}

func (s Scope) record(name string, value Value, opts []Option) {
	r := s.recorder
	cleaned := r.clean(name)
	if cleaned == "" {
		r.fail(fmt.Errorf("summary: a summary in scope %q has no name", s.prefix))
		return
	}
	// The tag is claimed even when the point is not due, so that later tags do not depend on the step.
	point := Point{Tag: r.used.claim(s.prefix + cleaned), Step: r.step, Collections: collectionsOf(opts), Value: value}
	if err := point.Validate(); err != nil {
		r.fail(err)
	} else if r.due(point.Collections) {
		r.records = append(r.records, Record{Point: point})
	}
}

// Option changes how one summary is recorded. Options are plain values, and allocate nothing.
type Option struct {
	kind  optionKind
	names []string
}

type optionKind uint8

const optionCollections optionKind = 1

// Collections puts a summary in the named collections in place of the default one. It is written at
// the steps at which any of them is due. With no names it joins none, and is written at every step.
func Collections(names ...string) Option { return Option{kind: optionCollections, names: names} }

func collectionsOf(opts []Option) []string {
	var names []string
	named := false
	for _, opt := range opts {
		if opt.kind == optionCollections {
			names, named = append(names, opt.names...), true
		}
	}
	if !named {
		return []string{DefaultCollection}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
