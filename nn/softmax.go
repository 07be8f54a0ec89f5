package nn

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/compute/vector"
	"github.com/lockstep/lockstep/tensor"
)

// Softmax turns each row of x, along the last axis, into probabilities.
func (t *Tape) Softmax(x Value) Value {
	if !t.begin("Softmax", x) || !t.checkRows(x) {
		return Value{}
	}
	return t.softmax(x, array{})
}

// MaskedSoftmax is [Tape.Softmax] over the entries where mask, a bool tensor
// that broadcasts to x, is true. The others get 0 whatever they hold, so a row
// with none left, such as that of padding, is all zeros.
func (t *Tape) MaskedSoftmax(x Value, mask tensor.Tensor) Value {
	if !t.begin("MaskedSoftmax", x) {
		return Value{}
	}
	if _, err := mask.BroadcastTo(x.Dims()...); err != nil || mask.DType() != tensor.Bool {
		return t.fail(fmt.Errorf("the mask is %s, want bool that broadcasts to %s", mask, x.view()))
	}
	if !t.checkRows(x) {
		return Value{}
	}
	return t.softmax(x, t.maskPeriod(mask, x.Dims()))
}

// maskPeriod returns a mask as zeros and ones, stretched to dims but for the leading axes along which it only repeats.
func (t *Tape) maskPeriod(mask tensor.Tensor, dims []int) array {
	for axis := range len(dims) - 2 {
		if mask.Dim(axis-len(dims)) > 1 {
			break
		}
		dims[axis] = min(dims[axis], 1)
	}
	numbers := t.empty(mask.Dims()...)
	allowed, entries := mask.Bytes(), numbers.floats()
	for i := range min(len(allowed), len(entries)) {
		entries[i] = [2]float32{0, 1}[allowed[i]&1]
	}
	return t.dense(t.broadcast(numbers, dims))
}

// CausalMask returns the [n, n] mask that lets each position attend to itself
// and to those before it.
func CausalMask(n int) (tensor.Tensor, error) {
	mask, err := tensor.Zeros(tensor.Bool, n, n)
	if err != nil {
		return tensor.Tensor{}, fmt.Errorf("nn: CausalMask: %w", err)
	}
	allowed, _ := tensor.Data[bool](mask)
	for i := range allowed {
		allowed[i] = i%n <= i/n
	}
	return mask, nil
}

func (t *Tape) checkRows(x Value) bool {
	if x.view().Dim(-1) == 0 {
		t.fail(fmt.Errorf("%s has no entries along a last axis", x.view()))
	}
	return t.err == nil
}

func (t *Tape) softmax(x Value, mask array) Value {
	type args struct{ y, x, mask array }
	y := t.emptyLike(x.view())
	inParallel(t, y.height(), rowsIn(float64Grain, y.Dim(-1)), args{y, x.dense(), mask}, func(s *args, from, to int) {
		if !s.mask.Valid() {
			vector.Softmax(s.y.rows(from, to), s.x.rows(from, to), nil, s.y.Dim(-1))
			return
		}
		for period := s.mask.height(); from < to; {
			first := from % period
			n := min(to-from, period-first)
			vector.Softmax(s.y.rows(from, from+n), s.x.rows(from, from+n), s.mask.rows(first, first+n), s.y.Dim(-1))
			from += n
		}
	})
	return t.record(y, rowFunction(vector.SoftmaxGrad))
}

// LogSoftmax returns the logarithm of [Tape.Softmax], without underflow on the way.
func (t *Tape) LogSoftmax(x Value) Value {
	if !t.begin("LogSoftmax", x) || !t.checkRows(x) {
		return Value{}
	}
	type args struct{ y, x array }
	y := t.emptyLike(x.view())
	inParallel(t, y.height(), rowsIn(float32Grain, y.Dim(-1)), args{y, x.dense()}, func(s *args, from, to int) {
		vector.LogSoftmax(s.y.rows(from, to), s.x.rows(from, to), s.y.Dim(-1))
	})
	return t.record(y, rowFunction(vector.LogSoftmaxGrad))
}

// A rowFunction saves nothing, and works each row's gradient out from its output.
type rowFunction func(dst, grad, y []float32, width int)

func (op rowFunction) backward(t *Tape, n *node, grad array) {
	type args struct {
		loop         rowFunction
		dst, grad, y array
	}
	grad = t.dense(grad)
	dst := t.spare(grad)
	inParallel(t, dst.height(), rowsIn(float32Grain, dst.Dim(-1)), args{op, dst, grad, n.value}, func(s *args, from, to int) {
		s.loop(s.dst.rows(from, to), s.grad.rows(from, to), s.y.rows(from, to), s.y.Dim(-1))
	})
	t.addGrad(n.inputs[0], dst)
}
