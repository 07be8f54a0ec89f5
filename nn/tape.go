package nn

import (
	"errors"
	"sync"

	"github.com/lockstep/lockstep/internal/compute/attention"
	"github.com/lockstep/lockstep/internal/compute/conv"
	"github.com/lockstep/lockstep/tensor"
)

// A Tape records one forward pass, for [Tape.Backward] to retrace. The zero
// Tape is ready for [Tape.Reset]. One goroutine uses it at a time, and once it
// is warm it reuses its memory.
type Tape struct {
	engine     *tensor.Engine
	nodes      []node         // in the order computed, so inputs come before their users
	inputs     []Value        // backs the inputs of all nodes
	params     map[string]int // the node of each parameter
	frozen     map[string]bool
	statistics []statistic // of the buffers that the pass has read
	noGrad     bool
	pass       uint64 // counts Resets, to tell a Value of an earlier pass

	running call
	err     error

	memory  memory
	reuse   bool        // since ReuseMemory
	reading *sync.Mutex // lets the bodies of Engine.Parallel call Value.Tensor
	states  stateStore
	threads *rangeRunner[task]

	attention []attention.Scratch // by thread
	conv      []conv.Scratch      // likewise
	rotaries  map[rotaryKey]*attention.Rotary

	sink    Sink                // during Backward
	marker  finalMarker         // the same, if it wants to hear of finished gradients
	spent   bool                // Backward has run, and has overwritten what the operations saved
	dims    [tensor.MaxRank]int // a shape for the sink, which would escape from the stack
	touched rowIndex
}

// A node is a value's place in the graph. What is particular to the operation behind it is in op.
type node struct {
	value  array     // float32, with any strides
	op     operation // nil for inputs and parameters
	inputs []Value
	name   string // of a parameter
	sparse bool   // of a parameter whose gradient goes to the sink as rows
	source string // the weight last used on the way here, for errors
	life   lifetime

	needsGrad bool  // it is a parameter, or depends on one
	blank     bool  // it is or depends on a blank weight, which would need a gradient if it were real
	uses      int   // how many operations on the way to the loss read it
	grad      array // of the loss, by value; none until a user gives some
	signed    part  // of grad: outside it no entry is -0
}

// An operation is what a forward pass has left for the backward pass.
type operation interface {
	// backward passes grad, which may have any strides, on to n's inputs. The operation is spent after it.
	backward(t *Tape, n *node, grad array)
}

// NewTape returns an empty tape that computes on e.
func NewTape(e *tensor.Engine) *Tape {
	t := new(Tape)
	t.Reset(e)
	return t
}

// Reset empties the tape and clears its error, for a new pass on e. Results
// are e's memory, which Reset does not take back: a worker resets its engine
// before each Compute, and other callers do so themselves between passes.
func (t *Tape) Reset(e *tensor.Engine) {
	if t.params == nil {
		t.params, t.frozen, t.threads, t.reading = map[string]int{}, map[string]bool{}, newRangeRunner[task](), new(sync.Mutex)
		t.rotaries = map[rotaryKey]*attention.Rotary{}
	}
	clear(t.nodes)
	clear(t.params)
	clear(t.frozen)
	clear(t.statistics)
	t.statistics = t.statistics[:0]
	t.memory.reset()
	t.engine, t.nodes, t.inputs, t.states.next = e, t.nodes[:0], t.inputs[:0], 0
	t.err, t.spent, t.reuse, t.noGrad = nil, false, false, false
	t.pass++
}

// ReuseMemory lets [Tape.Backward] reuse the memory of each later result of this pass as soon as it is done
// with it, so that a step needs less memory and finds more of it in the cache. No bit changes.
//
// After Backward, such a result can be read only if it has one element, or if its [Value.Tensor] was taken
// before. A slice or transpose of an input or a weight may then share its memory. The engine must not be reset
// until the pass is over.
func (t *Tape) ReuseMemory() {
	t.reuse = true
	t.memory.setRecycling(true)
}

// begin starts an operation, and reports whether it can run on these inputs. It keeps the reason if not.
func (t *Tape) begin(name string, inputs ...Value) bool {
	t.running = call{name: name}
	if t.engine == nil {
		t.fail(errors.New("the tape has no engine; call Reset with one"))
	}
	for _, v := range inputs {
		if v.tape == nil {
			t.fail(errors.New("got the zero Value"))
		}
		t.alsoRead(v)
	}
	return t.err == nil
}

// alsoRead adds an input, which may be none, to the running operation. It reports whether that can still run.
func (t *Tape) alsoRead(v Value) bool {
	switch {
	case v.tape != nil && (v.tape != t || v.pass != t.pass):
		t.fail(errors.New("got a Value of another tape, or from before Reset"))
	case v.tape != nil && v.node().life == reused:
		t.fail(errors.New("got a Value whose memory Backward has reused"))
	}
	t.inputs = append(t.inputs, v)
	t.running.inputs = t.inputs[len(t.inputs)-len(t.running.inputs)-1:]
	return t.err == nil
}

// record ends the running operation, and appends its result unless the tape has failed.
func (t *Tape) record(result array, op operation) Value {
	if t.err != nil {
		return Value{}
	}
	n := node{value: t.hold(result), op: op, inputs: t.running.inputs}
	if n.source, _ = t.running.source(); t.reuse && op != nil && result.Len() > 1 {
		n.life = untilBackward
	}
	for _, input := range n.inputs {
		n.needsGrad = n.needsGrad || input.needsGrad()
		n.blank = n.blank || input.tape != nil && input.node().blank
	}
	t.nodes = append(t.nodes, n)
	t.memory.endOperation()
	return Value{t, t.pass, len(t.nodes) - 1}
}

// A stateStore has the operations' states, in the order that they were made. A pass
// that repeats the one before finds each type where it needs it, and allocates nothing.
type stateStore struct {
	states []any
	next   int
}

// keep returns a copy of state that lasts until Reset.
func keep[T any](t *Tape, state T) *T {
	s := &t.states
	if s.next == len(s.states) {
		s.states = append(s.states, nil)
	}
	kept, ok := s.states[s.next].(*T)
	if !ok {
		kept = new(T)
		s.states[s.next] = kept
	}
	*kept = state
	s.next++
	return kept
}
