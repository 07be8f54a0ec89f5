package nn

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/compute/vector"
)

// LayerNorm is a layer that standardises each row, then scales and shifts it.
type LayerNorm struct {
	Weight, Bias Param // [width]
	Eps          float64
}

// NewLayerNorm returns a layer with the weights name+".weight", all 1, and
// name+".bias", all 0, and PyTorch's Eps of 1e-5.
func NewLayerNorm(name string, width int) (*LayerNorm, error) {
	if width < 1 {
		return nil, fmt.Errorf("nn: layer %q: the width is %d, want at least 1", name, width)
	}
	weight, err := constantParam(name+".weight", 1, 0, []int{width})
	if err != nil {
		return nil, err
	}
	bias, err := constantParam(name+".bias", 0, 0, []int{width})
	if err != nil {
		return nil, err
	}
	return &LayerNorm{weight, bias, 1e-5}, nil
}

// Params implements [Layer].
func (l *LayerNorm) Params() []Param { return []Param{l.Weight, l.Bias} }

// Forward is [Tape.LayerNorm] with the layer's weights.
func (l *LayerNorm) Forward(t *Tape, x Value) Value {
	return t.LayerNorm(x, l.Weight.On(t), l.Bias.On(t), l.Eps)
}

// LayerNorm returns (x - mean) / √(variance + eps) · weight + bias, with the
// mean and variance of each row of x […, width]. The weight and the bias are
// [width], and either may be the zero Value.
func (t *Tape) LayerNorm(x, weight, bias Value, eps float64) Value {
	if !t.begin("LayerNorm", x) || !t.alsoRead(weight) || !t.alsoRead(bias) || !t.checkNorm(x, eps, "a weight and a bias", weight, bias) {
		return Value{}
	}
	y := t.standardise(x, eps)
	if weight != (Value{}) {
		y = t.Multiply(y, weight)
	}
	if bias != (Value{}) {
		y = t.Add(y, bias)
	}
	return y
}

func (t *Tape) checkNorm(x Value, eps float64, what string, weights ...Value) bool {
	if t.checkRows(x) && !(0 < eps && eps < unlimited) {
		t.fail(fmt.Errorf("eps is %v, want a finite number above 0", eps))
	}
	for _, v := range weights {
		if w, width := v.view(), x.view().Dim(-1); w.Valid() && (w.Rank() != 1 || w.Dim(0) != width) {
			t.fail(fmt.Errorf("input %s needs %s of [%d], not %s", x.view(), what, width, w))
		}
	}
	return t.err == nil
}

func (t *Tape) standardise(x Value, eps float64) Value {
	type args struct {
		y, x    array
		factors []float32
		eps     float64
	}
	t.begin("LayerNorm", x)
	y, factors := t.emptyLike(x.view()), t.empty(x.view().height())
	inParallel(t, y.height(), rowsIn(float32Grain, y.Dim(-1)), args{y, x.dense(), factors.floats(), eps}, func(s *args, from, to int) {
		vector.Standardise(s.y.rows(from, to), s.factors[from:to], s.x.rows(from, to), s.y.Dim(-1), s.eps)
	})
	return t.record(y, keep(t, standardisation{t.save(factors)}))
}

type standardisation struct {
	factors array // by which each row was scaled
}

func (op *standardisation) backward(t *Tape, n *node, grad array) {
	type args struct {
		dst, grad, y array
		factors      []float32
	}
	grad = t.dense(grad)
	dst := t.spare(grad)
	inParallel(t, dst.height(), rowsIn(float32Grain, dst.Dim(-1)), args{dst, grad, n.value, t.release(op.factors).floats()}, func(s *args, from, to int) {
		vector.StandardiseGrad(s.dst.rows(from, to), s.grad.rows(from, to), s.y.rows(from, to), s.factors[from:to], s.y.Dim(-1))
	})
	t.addGrad(n.inputs[0], dst)
}
