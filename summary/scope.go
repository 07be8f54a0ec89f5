package summary

import (
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/tensor"
)

// Scope is where code writes its summaries. It is a small value, good for the call that it was made for
// and for one goroutine at a time. The zero Scope records nothing.
//
// A mistake, such as an empty name or a value over its limit, fails the call: see [Recorder.End].
type Scope struct {
	recorder *Recorder
	call     uint64
	level    int  // an index into the recorder's levels
	rule     rule // of summaries that name none
	inSlot   bool // then no summary may name another rule
}

func (s Scope) retired() bool { return s.recorder == nil || s.recorder.call != s.call }

// Skip reports whether this replica drops a summary with these options, so that code can spare the work
// of making its value. With none, that is every replica above 0. To spare the work at steps at which a
// collection is not due as well, see [Scope.Claim].
func (s Scope) Skip(opts ...Option) bool {
	return s.retired() || !s.recorder.keeps(ruleOf(opts, s.rule))
}

// In returns the scope called name inside s. The same name gives the same scope again, and an empty
// one gives s.
func (s Scope) In(name string) Scope {
	if !s.retired() {
		s.level = s.recorder.nest(s.level, name)
	}
	return s
}

// Scalar records the number v under name.
func (s Scope) Scalar(name string, v float64, opts ...Option) { s.Claim(name, opts...).Scalar(v) }

// Histogram records how the elements of t, of any real dtype, are distributed. It reads t only if the
// summary is kept and due, and keeps no part of it.
func (s Scope) Histogram(name string, t tensor.Tensor, opts ...Option) {
	s.Claim(name, opts...).Histogram(t)
}

// Text records up to [MaxTextLength] bytes of text under name.
func (s Scope) Text(name, text string, opts ...Option) { s.Claim(name, opts...).Text(text) }

// Tensor records a copy of t, which has up to [MaxTensorLen] elements, under name.
func (s Scope) Tensor(name string, t tensor.Tensor, opts ...Option) { s.Claim(name, opts...).Tensor(t) }

// Claim takes a unique tag for a summary whose value comes later, or not at all. Code that claims at
// every step, and fills the slot only at some, leaves the tags of later summaries where they are.
func (s Scope) Claim(name string, opts ...Option) Slot {
	if s.Skip(opts...) {
		return Slot{}
	}
	r, prefix, chosen := s.recorder, s.recorder.prefix(s.level), ruleOf(opts, s.rule)
	if name = r.clean(name); name == "" {
		name = r.clean(nameOf(opts, optionDefaultName))
	}
	if name == "" {
		r.fail(fmt.Errorf("summary: a summary in scope %q has no name", prefix))
		return Slot{}
	}
	if s.inSlot && chosen != s.rule {
		r.fail(fmt.Errorf("summary %s: asks for %v, inside a slot for %v", prefix+name, chosen, s.rule))
		return Slot{}
	}
	family := r.clean(nameOf(opts, optionFamily))
	if family != "" {
		family += "/"
	}
	key := strings.ToLower(prefix + family + name)
	path := r.used[chosen].claim(prefix + family + name)
	s.rule = chosen
	slot := Slot{scope: s, tag: family + path, path: path, key: key, collections: collectionsOf(opts)}
	if err := checkNames(slot.tag, slot.collections); err != nil {
		r.fail(err)
		return Slot{}
	}
	return slot
}

// Slot is one summary's place at one step, from [Scope.Claim]. It takes at most one value.
type Slot struct {
	scope       Scope
	tag         string
	path        string // the tag without its leading family
	key         string // what the name is counted under
	collections []string
}

// Tag returns the summary's tag, or "" on a replica that drops it.
func (s Slot) Tag() string { return s.tag }

// Skip reports whether the value would be dropped, on this replica or at this step.
func (s Slot) Skip() bool { return s.scope.retired() || !s.scope.recorder.due(s.collections) }

// Scope returns the scope that bears the slot's unique name, without a leading family. As other replicas
// may not know that name, summaries in it come from the same replicas as the slot's.
func (s Slot) Scope() Scope {
	inner := s.scope
	inner.level, inner.inSlot = outermost, true
	return inner.In(s.path)
}

// Scalar fills the slot as [Scope.Scalar] does.
func (s Slot) Scalar(v float64) {
	if !s.Skip() {
		s.fill(ScalarValue(v), nil)
	}
}

// Histogram fills the slot as [Scope.Histogram] does.
func (s Slot) Histogram(t tensor.Tensor) {
	if !s.Skip() {
		s.fill(HistogramValue(t))
	}
}

// Text fills the slot as [Scope.Text] does.
func (s Slot) Text(text string) {
	if !s.Skip() {
		s.fill(TextValue(text))
	}
}

// Tensor fills the slot as [Scope.Tensor] does.
func (s Slot) Tensor(t tensor.Tensor) {
	if !s.Skip() {
		s.fill(TensorValue(t))
	}
}

func (s Slot) fill(value Value, err error) {
	r := s.scope.recorder
	if err != nil {
		r.fail(fmt.Errorf("summary %s: %w", s.tag, err))
		return
	}
	record := Record{Point: Point{s.tag, r.step, s.collections, value}, Replica: r.replica, rule: s.scope.rule}
	if err := record.rule.check(s.tag, value.Kind()); err != nil {
		r.fail(err)
		return
	}
	r.records, r.keys = append(r.records, record), append(r.keys, s.key)
}
