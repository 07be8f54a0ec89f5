package nn

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/compute/vector"
)

// RMSNorm is a layer that divides each row by its root mean square, then scales it.
type RMSNorm struct {
	Weight Param // [width]
	Eps    float64
}

// NewRMSNorm returns a layer with the weight name+".weight", all 1, and PyTorch's Eps of 2⁻²³.
func NewRMSNorm(name string, width int) (*RMSNorm, error) {
	if width < 1 {
		return nil, fmt.Errorf("nn: layer %q: the width is %d, want at least 1", name, width)
	}
	weight, err := constantParam(name+".weight", 1, 0, []int{width})
	if err != nil {
		return nil, err
	}
	return &RMSNorm{weight, 0x1p-23}, nil
}

// Params implements [Layer].
func (l *RMSNorm) Params() []Param { return []Param{l.Weight} }

// Forward is [Tape.RMSNorm] with the layer's weight.
func (l *RMSNorm) Forward(t *Tape, x Value) Value { return t.RMSNorm(x, l.Weight.On(t), l.Eps) }

// RMSNorm returns x / √(mean(x²) + eps) · weight, with the mean of each row of x […, width].
// The weight is [width], or the zero Value. Eps is rounded to float32.
func (t *Tape) RMSNorm(x, weight Value, eps float64) Value {
	if !t.begin("RMSNorm", x) || !t.alsoRead(weight) || !t.checkNorm(x, float64(float32(eps)), "a weight", weight) {
		return Value{}
	}
	type args struct {
		y, x            array
		factors, weight []float32
		eps             float32
	}
	y, factors := t.emptyLike(x.view()), t.empty(x.view().height())
	inParallel(t, y.height(), rowGrain(y.Dim(-1)), args{y, x.dense(), factors.floats(), t.weightOrOnes(weight, y), float32(eps)}, func(s *args, from, to int) {
		vector.RMSNorm(s.y.rows(from, to), s.factors[from:to], s.x.rows(from, to), s.weight, s.eps)
	})
	return t.record(y, keep(t, rmsScaling{t.save(factors)}))
}

func (t *Tape) weightOrOnes(weight Value, x array) []float32 {
	if weight != (Value{}) {
		return weight.dense().floats()
	}
	return t.ones(x.Dim(-1))
}

type rmsScaling struct {
	factors array // by which each row was scaled
}

// rmsBlock rows have one sum of the weight's gradient, and those sums are then added in order. That suits any number of threads.
const rmsBlock = 32

func (op *rmsScaling) backward(t *Tape, n *node, grad array) {
	type args struct {
		dst, blockSums, grad, x array
		factors, weight         []float32
	}
	x, weight := n.inputs[0], n.inputs[1]
	grad = t.dense(grad)
	blocks, width := ceilDiv(grad.height(), rmsBlock), grad.Dim(-1)
	s := args{t.spare(grad), t.zeros(blocks, width), grad, x.dense(), t.release(op.factors).floats(), t.weightOrOnes(weight, grad)}
	inParallel(t, blocks, rowGrain(rmsBlock*width), s, func(s *args, firstBlock, endBlock int) {
		for block := firstBlock; block < endBlock; block++ {
			from, to := block*rmsBlock, min((block+1)*rmsBlock, len(s.factors))
			vector.RMSNormGrad(s.dst.rows(from, to), s.blockSums.rows(block, block+1), s.grad.rows(from, to), s.x.rows(from, to), s.factors[from:to], s.weight)
		}
	})
	if weight.needsGrad() {
		t.addGrad(weight, t.sumColumns(s.blockSums, width))
	}
	if x.needsGrad() {
		t.addGrad(x, s.dst)
	}
}
