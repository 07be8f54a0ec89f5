package main

import (
	"fmt"
	"slices"
	"strings"
)

// partials is how many interleaved partial results a reduction along a row keeps, on every CPU.
const partials = 16

// An extent says how many numbers an operand has.
type extent int

const (
	eachEntry extent = iota
	eachColumn
	eachRow
	justOne
)

// An operand is an argument of a loop.
type operand struct {
	name      string
	precision precision
	extent    extent
	stride    string // the argument with the distance from row to row, unless those lie end to end
}

func (o *operand) runsAlongRow() bool { return o.extent == eachEntry || o.extent == eachColumn }

// A loop is a function of package vector: its operands, and what it stores in them.
// It reads all of an entry's operands before it writes any, so one may be exactly another.
type loop struct {
	name, doc  string
	operands   []*operand // the first for each entry decides how many there are
	stores     []*value
	reductions []reduction
	// streams is how many vectors the main loop takes through each step together.
	// Formulas are long chains, and one vector alone would wait for every result.
	streams int
}

// A reduction combines a term of each entry into one number for the row.
type reduction struct {
	into     *operand
	term     *value
	identity *value
	combine  func(partial, term *value) *value
}

var loops []*loop

// define adds a loop, whose name is the first word of its doc comment.
func define(doc string, formula func(l *loop)) {
	name, _, _ := strings.Cut(doc, " ")
	l := &loop{name: name, doc: doc, streams: 4}
	formula(l)
	loops = append(loops, l)
}

func (l *loop) declare(name string, p precision, e extent) *value {
	l.operands = append(l.operands, &operand{name: name, precision: p, extent: e})
	return &value{op: opLoad, precision: p, operand: l.operands[len(l.operands)-1]}
}

func (l *loop) entries(name string) *value   { return l.declare(name, single, eachEntry) }
func (l *loop) perColumn(name string) *value { return l.declare(name, single, eachColumn) }
func (l *loop) perRow(name string) *value    { return l.declare(name, single, eachRow) }
func (l *loop) scalar(name string) *value    { return l.declare(name, single, justOne) }

// shorts is entries of 16 bits, for a loop without rows.
func (l *loop) shorts(name string) *value { return l.declare(name, short, eachEntry) }

// strided is entries whose rows begin a stride apart. Operands may share that argument.
func (l *loop) strided(name, stride string) *value {
	v := l.entries(name)
	v.operand.stride = stride
	return v
}

// several declares numbered operands that share a stride. So many fill the registers with two streams.
func (l *loop) several(count int, name string) (operands []*value) {
	l.streams = 2
	for i := range count {
		operands = append(operands, l.strided(fmt.Sprint(name, i), name+"Stride"))
	}
	return operands
}

func (l *loop) strides() (names []string) {
	for _, o := range l.operands {
		if o.stride != "" && !slices.Contains(names, o.stride) {
			names = append(names, o.stride)
		}
	}
	return names
}

// store sets an operand to v, rounded if the operand is narrower. Stores happen in the order of these calls.
func (l *loop) store(to, v *value) {
	if v.precision > to.precision {
		v = narrow(v)
	}
	l.stores = append(l.stores, &value{op: opStore, precision: to.precision, operand: to.operand, args: []*value{v}})
}

func (l *loop) storeAll(operands []*value, values ...*value) {
	for i, v := range values {
		l.store(operands[i], v)
	}
}

func (l *loop) sum(into, term *value) {
	l.reductions = append(l.reductions, reduction{into.operand, term, constant(single, 0), add})
}

// max gives NaN for a row that has one.
func (l *loop) max(into, term *value) {
	larger := func(partial, term *value) *value { return ifEqual(term, term, maximum(term, partial), term) }
	l.reductions = append(l.reductions, reduction{into.operand, term, constant(single, minusInfinity.number), larger})
}

// finish makes the sign of a zero independent of the order in which the partials met.
func finish(total *value) *value { return add(total, zero) }

// steps returns the formula for one entry, with the stores last.
func (l *loop) steps() []*value {
	var results []*value
	for _, r := range l.reductions {
		results = append(results, r.term)
	}
	for _, store := range l.stores {
		results = append(results, store.args[0])
	}
	return inOrder(append(results, l.stores...)...)
}

// precision returns that of the widest value, which decides how many entries a vector takes.
func (l *loop) precision() (widest precision) {
	for _, v := range l.steps() {
		widest = max(widest, v.precision)
	}
	return widest
}

// hasShorts reports whether the assembly leaves the last few entries to the Go twin. AVX2 has no masks for 16 bits.
func (l *loop) hasShorts() bool {
	return slices.ContainsFunc(l.operands, func(o *operand) bool { return o.precision == short })
}

func (l *loop) hasRows() bool {
	return slices.ContainsFunc(l.operands, func(o *operand) bool { return o.extent == eachRow || o.extent == eachColumn || o.stride != "" })
}

// sizes returns the names of the integers that follow the operands in the assembly's arguments.
// For a stride, the assembly takes the bytes from the end of a row to the next.
func (l *loop) sizes() []string {
	if l.hasRows() {
		return append([]string{"rows", "width"}, l.strides()...)
	}
	return []string{"width"}
}
