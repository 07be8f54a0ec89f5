package summary

import (
	"fmt"
	"slices"
	"strings"
)

// DefaultCollection is the collection of a summary that names none.
const DefaultCollection = "default"

// Option changes how one summary is recorded. Options are plain values, and allocate nothing.
// Collections add up; of two other options that disagree, the later counts.
type Option struct {
	kind  optionKind
	rule  rule
	name  string
	names []string
}

type optionKind uint8

const (
	optionCollections optionKind = iota + 1
	optionFamily
	optionDefaultName
	optionRule
)

// Collections puts a summary in the named collections in place of the default one. It is written at
// the steps at which any of them is due. With no names it joins none, and is written at every step.
func Collections(names ...string) Option { return Option{kind: optionCollections, names: names} }

// Family groups summaries across scopes: the tag becomes family/scopes/family/name.
func Family(name string) Option { return Option{kind: optionFamily, name: name} }

// DefaultName names a summary whose name is empty, for code that passes its caller's name on.
func DefaultName(name string) Option { return Option{kind: optionDefaultName, name: name} }

// LastReplica keeps the value of the replica with the highest ID in place of replica 0's.
// At a step at which that replica emits none, there is no point. A program's Apply counts as the only replica.
func LastReplica() Option { return Option{kind: optionRule, rule: fromLast} }

// Sum adds up the values of the replicas that emit the summary, in an order that depends on their IDs
// alone. Tensors are added by element, as float64 or complex128, and histograms are merged. Text has no sum.
func Sum() Option { return Option{kind: optionRule, rule: sumOfAll} }

// Mean is [Sum] divided by the number of replicas that emit the summary. It is for scalars and tensors.
func Mean() Option { return Option{kind: optionRule, rule: meanOfAll} }

// rule says which replicas' values make a point. Its numbers travel between processes.
type rule uint8

const (
	fromFirst rule = iota
	fromLast
	sumOfAll
	meanOfAll
	ruleCount
)

func (r rule) String() string {
	return [ruleCount]string{"replica 0's value", "the last replica's value", "the sum", "the mean"}[r]
}

func (r rule) reduces() bool { return r == sumOfAll || r == meanOfAll }

func (r rule) check(tag string, kind Kind) error {
	switch {
	case r.reduces() && kind == KindText:
		return fmt.Errorf("summary %s: cannot take %v of text", tag, r)
	case r == meanOfAll && kind == KindHistogram:
		return fmt.Errorf("summary %s: histograms have no mean; Sum merges them", tag)
	}
	return nil
}

func ruleOf(opts []Option, chosen rule) rule {
	for _, opt := range opts {
		if opt.kind == optionRule {
			chosen = opt.rule
		}
	}
	return chosen
}

// nameOf returns a copy, as a name that escaped would move every caller's options to the heap.
func nameOf(opts []Option, kind optionKind) (name string) {
	for _, opt := range opts {
		if opt.kind == kind {
			name = strings.Clone(opt.name)
		}
	}
	return name
}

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
