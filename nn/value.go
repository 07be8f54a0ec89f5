package nn

import (
	"math"

	"github.com/lockstep/lockstep/tensor"
)

// A Value is a tensor on a tape: an input, a parameter or the result of an
// operation. The zero Value is "none", and is what a failed operation returns.
type Value struct {
	tape *Tape
	pass uint64
	id   int
}

// A lifetime says how long a value can be read.
type lifetime uint8

const (
	untilReset lifetime = iota
	untilBackward
	reused
)

// Tensor returns v's tensor, which is contiguous, for reading, until the engine is reset. It is the
// zero Tensor if v is none or its tape has been reset, and see [Tape.ReuseMemory].
//
// It copies a slice or a transpose, so use [Value.Dims] where the shape is enough.
func (v Value) Tensor() tensor.Tensor {
	if !v.isCurrent() {
		return tensor.Tensor{}
	}
	v.tape.reading.Lock()
	defer v.tape.reading.Unlock()
	n := v.node()
	if n.life == reused {
		return tensor.Tensor{}
	}
	if n.life = untilReset; !n.value.IsContiguous() {
		dense := v.tape.emptyLike(n.value)
		if tensor.Copy(dense.Tensor, n.value.Tensor) != nil { // and not on threads, which may be in use
			return tensor.Tensor{}
		}
		v.tape.replace(&n.value, dense)
	}
	return n.value.Tensor
}

// Dims returns a copy of v's dimensions. It is empty if v is none or its tape has been reset.
func (v Value) Dims() []int { return v.shape().Dims() }

func (v Value) shape() tensor.Tensor {
	if !v.isCurrent() {
		return tensor.Tensor{}
	}
	v.tape.reading.Lock()
	defer v.tape.reading.Unlock()
	return v.node().value.Tensor
}

// Scalar returns the only element of v, such as a loss, or else NaN.
func (v Value) Scalar() float64 {
	if data := floats(v.shape()); len(data) == 1 {
		return float64(data[0])
	}
	return math.NaN()
}

func (v Value) isCurrent() bool { return v.tape != nil && v.pass == v.tape.pass }

func (v Value) node() *node { return &v.tape.nodes[v.id] }

func (v Value) needsGrad() bool { return v.tape != nil && v.node().needsGrad }

// view returns v's entries as they lie, or the zero array for none.
func (v Value) view() array {
	if v.tape == nil {
		return array{}
	}
	return v.node().value
}

// dense returns v's entries in row-major order. A copy takes the place of the view, so it is made only once.
func (v Value) dense() array {
	if x := v.view(); x.Valid() && !x.IsContiguous() {
		v.tape.replace(&v.node().value, v.tape.dense(x))
	}
	return v.view()
}

// matrix returns v with all axes but the last merged into rows.
func (v Value) matrix() tensor.Tensor {
	if v.view().Rank() > 2 {
		return asMatrix(v.dense().Tensor)
	}
	return asMatrix(v.view().Tensor)
}
