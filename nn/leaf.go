package nn

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/internal/weightless"
	"github.com/lockstep/lockstep/tensor"
)

// Input puts a float32 tensor that needs no gradient on the tape: data, or a
// weight that is not trained. It must not change until the pass is over.
func (t *Tape) Input(x tensor.Tensor) Value {
	if !t.begin("Input") {
		return Value{}
	}
	if x.DType() != tensor.Float32 {
		return t.fail(fmt.Errorf("want a float32 tensor, got %s", x))
	}
	return t.record(t.dense(array{Tensor: x}), nil)
}

// Constant puts a number on the tape, as an input of rank 0.
func (t *Tape) Constant(c float64) Value {
	if !t.begin("Constant") {
		return Value{}
	}
	return t.record(t.scalar(c), nil)
}

// Param puts a float32 weight on the tape, whose gradient goes to the sink
// under name. The same name gives the same Value for the rest of the pass.
func (t *Tape) Param(name string, w tensor.Tensor) Value {
	if !t.begin("Param") {
		return Value{}
	}
	if name == "" {
		return t.fail(errors.New("the name is empty"))
	}
	if id, ok := t.params[name]; ok {
		if !sameMemory(t.nodes[id].value.Tensor, w) {
			return t.fail(fmt.Errorf("%q names two different tensors", name))
		}
		return Value{t, t.pass, id}
	}
	if !w.Valid() {
		return t.fail(fmt.Errorf("weight %q is none, want float32; if a Builder made it, its Err says why", name))
	}
	if err := checkWeight(name, w); err != nil {
		return t.fail(err)
	}
	v := t.record(array{Tensor: w}, nil)
	n, trained := v.node(), !t.frozen[name] && !t.noGrad
	t.params[name], n.name = v.id, name
	n.blank = trained && weightless.IsBlank(w)
	n.needsGrad = trained && !n.blank
	return v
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
// They cost no gradient. A layer whose [Buffer] is named uses that as it is, also in training. Call it before they are put on the tape.
func (t *Tape) Freeze(names ...string) {
	if t.begin("Freeze") {
		for _, name := range names {
			if _, isOn := t.params[name]; isOn && !t.frozen[name] {
				t.fail(fmt.Errorf("%q is on the tape already", name))
			}
			t.frozen[name] = true
		}
	}
}

// NoGrad is [Tape.Freeze] for every weight that is not on the tape yet, in a pass that only evaluates.
func (t *Tape) NoGrad() { t.noGrad = true }

// Params returns the weights that this pass has put on the tape, frozen or not, in the order of their first use.
func (t *Tape) Params() (params []Param) {
	for i := range t.nodes {
		if n := &t.nodes[i]; n.name != "" {
			params = append(params, Param{Name: n.name, Tensor: n.value.Tensor, Sparse: n.sparse})
		}
	}
	return params
}
