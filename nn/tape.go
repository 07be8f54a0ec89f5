package nn

import (
	"errors"
	"fmt"
	"math"

	"github.com/lockstep/lockstep/tensor"
)

// A Tape records one forward pass, for [Tape.Backward] to retrace. The zero
// Tape is ready for [Tape.Reset]. One goroutine uses it at a time, and once it
// is warm it reuses its memory.
type Tape struct {
	engine *tensor.Engine
	nodes  []node         // in the order computed, so inputs come before their users
	inputs []Value        // backs the inputs of all nodes
	params map[string]int // the node of each parameter
	frozen map[string]bool
	pass   uint64 // counts Resets, to tell a Value of an earlier pass
	err    error

	sink   Sink        // during Backward
	marker finalMarker // the same, if it wants to hear of finished gradients
	spent  bool        // Backward has run, and has overwritten what the operations saved

	dims    [tensor.MaxRank]int // a shape for the sink, which would escape from the stack
	threads *rangeRunner[*node]
	touched rowIndex
}

// A Value is a tensor on a tape: an input, a parameter or the result of an
// operation. The zero Value is "none", and is what a failed operation returns.
type Value struct {
	tape *Tape
	pass uint64
	id   int
}

type node struct {
	value       tensor.Tensor // contiguous float32
	name        string        // of a parameter
	sparse      bool          // of a parameter whose gradient goes to the sink as rows
	inputs      []Value
	saved       [2]tensor.Tensor // what the forward pass leaves for the backward pass
	labels      []int32          // the caller's, during the forward pass of a loss
	ids, splits []int32          // of a lookup, in engine memory
	isLookup    bool
	axes        [tensor.MaxRank]int // whatever the operation has to remember about axes
	factor      float64             // the operation's constant
	curve       curve               // of an entrywise operation

	// backward passes grad on to the inputs, and may overwrite it. It is nil
	// for inputs and parameters.
	backward  func(t *Tape, n *node)
	needsGrad bool          // it is a parameter, or depends on one
	uses      int           // how many operations on the way to the loss read it
	grad      tensor.Tensor // of the loss, by value; none until a user gives some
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
		t.params, t.frozen, t.threads = map[string]int{}, map[string]bool{}, newRangeRunner[*node]()
	}
	clear(t.nodes)
	clear(t.params)
	clear(t.frozen)
	t.engine, t.nodes, t.err, t.spent = e, t.nodes[:0], nil, false
	t.inputs = t.inputs[:0]
	t.pass++
}

// Err returns the first error since [Tape.Reset].
func (t *Tape) Err() error { return t.err }

// Input puts a float32 tensor that needs no gradient on the tape: data, or a
// weight that is not trained. It must not change until the pass is over.
func (t *Tape) Input(x tensor.Tensor) Value {
	if !t.ready("Input") {
		return Value{}
	}
	return t.leaf("Input", "", x)
}

// Param puts a float32 weight on the tape, whose gradient goes to the sink
// under name. The same name gives the same Value for the rest of the pass.
func (t *Tape) Param(name string, w tensor.Tensor) Value {
	if !t.ready("Param") {
		return Value{}
	}
	if name == "" {
		return t.fail("Param", errors.New("the name is empty"))
	}
	if id, ok := t.params[name]; ok {
		if !sameMemory(t.nodes[id].value, w) {
			return t.fail("Param", fmt.Errorf("%q names two different tensors", name))
		}
		return Value{t, t.pass, id}
	}
	if err := checkWeight(name, w); err != nil {
		return t.fail("Param", err)
	}
	t.params[name] = len(t.nodes)
	return t.leaf("Param", name, w)
}

// SparseParam is [Tape.Param] for a table of which a pass reads few rows, with
// [Tape.Embedding] or [Tape.EmbeddingBag]. Its gradient is then sparse: see
// [Sink]. If another operation reads the table too, the gradient is dense.
func (t *Tape) SparseParam(name string, table tensor.Tensor) Value {
	v := t.Param(name, table)
	if t.err == nil {
		v.node().sparse = true
	}
	return v
}

// Freeze makes the tape treat the weights with these names as inputs, until Reset.
// They cost no gradient. Call it before they are put on the tape.
func (t *Tape) Freeze(names ...string) {
	if t.ready("Freeze") {
		for _, name := range names {
			t.frozen[name] = true
		}
	}
}

// Params returns the weights that this pass has put on the tape, frozen or not, in that order.
func (t *Tape) Params() (params []Param) {
	for i := range t.nodes {
		if n := &t.nodes[i]; n.name != "" {
			params = append(params, Param{Name: n.name, Tensor: n.value, Sparse: n.sparse})
		}
	}
	return params
}

func (t *Tape) leaf(op, name string, x tensor.Tensor) Value {
	if x.DType() != tensor.Float32 {
		return t.fail(op, fmt.Errorf("want a float32 tensor, got %s", x))
	}
	if !x.IsContiguous() {
		x = t.dense(op, x)
	}
	return t.record(node{value: x, name: name, needsGrad: name != "" && !t.frozen[name]})
}

// Tensor returns v's tensor, for reading, until the engine is reset. It is the
// zero Tensor if v is none or its tape has been reset.
func (v Value) Tensor() tensor.Tensor {
	if v.tape == nil || v.pass != v.tape.pass {
		return tensor.Tensor{}
	}
	return v.node().value
}

// Scalar returns the only element of v, such as a loss, or else NaN.
func (v Value) Scalar() float64 {
	if data := floats(v.Tensor()); len(data) == 1 {
		return float64(data[0])
	}
	return math.NaN()
}

func (v Value) node() *node { return &v.tape.nodes[v.id] }

func (v Value) needsGrad() bool { return v.tape != nil && v.node().needsGrad }

// ready reports whether op can run on these inputs, and keeps the reason if not.
func (t *Tape) ready(op string, inputs ...Value) bool {
	if t.engine == nil {
		t.fail(op, errors.New("the tape has no engine; call Reset with one"))
	}
	for _, v := range inputs {
		if v.tape == nil {
			t.fail(op, errors.New("got the zero Value"))
		} else if v.tape != t || v.pass != t.pass {
			t.fail(op, errors.New("got a Value of another tape, or from before Reset"))
		}
	}
	return t.err == nil
}

// keep copies an operation's inputs into memory that later passes reuse.
func (t *Tape) keep(inputs ...Value) []Value {
	t.inputs = append(t.inputs, inputs...)
	return t.inputs[len(t.inputs)-len(inputs):]
}

// record appends the result of an operation, unless the tape has failed.
func (t *Tape) record(n node) Value {
	if t.err != nil {
		return Value{}
	}
	for _, input := range n.inputs {
		n.needsGrad = n.needsGrad || input.needsGrad()
	}
	t.nodes = append(t.nodes, n)
	return Value{t, t.pass, len(t.nodes) - 1}
}

// check keeps the first error, and reports whether the tape is still sound.
func (t *Tape) check(op string, err error) bool {
	if err != nil && t.err == nil {
		t.err = fmt.Errorf("nn: %s: %w", op, err)
	}
	return t.err == nil
}

func (t *Tape) fail(op string, err error) Value {
	t.check(op, err)
	return Value{}
}

// empty returns float32 engine memory, or the zero Tensor after an error.
func (t *Tape) empty(op string, dims ...int) tensor.Tensor {
	x, err := t.engine.Empty(tensor.Float32, dims...)
	t.check(op, err)
	return x
}

func (t *Tape) zeros(op string, dims ...int) tensor.Tensor {
	x := t.empty(op, dims...)
	clear(floats(x))
	return x
}

// dense returns a contiguous copy of a view, in engine memory.
func (t *Tape) dense(op string, view tensor.Tensor) tensor.Tensor {
	x := t.emptyLike(op, view)
	t.check(op, tensor.Copy(x, view))
	return x
}

func (t *Tape) emptyLike(op string, x tensor.Tensor) tensor.Tensor {
	return t.empty(op, x.Dims()...)
}
