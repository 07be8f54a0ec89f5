package nn

import (
	"cmp"
	"fmt"
	"math"

	"github.com/lockstep/lockstep/internal/compute/vector"
)

// BatchNorm is a layer that standardises each channel of x [rows, …, channels], and then scales and shifts it.
//
// In training it takes the mean and the variance of this pass alone, so of one replica's rows, and its buffers follow those.
// A pass with a single number for each channel gives the bias, and leaves the running variance alone.
// Outside training it takes the buffers, and a row's result then depends on no other row.
type BatchNorm struct {
	Weight, Bias   Param  // [channels]
	Mean, Variance Buffer // likewise
	Eps            float64
}

// NewBatchNorm returns a layer with PyTorch's names, first values, Eps of 1e-5 and momentum of 0.1:
// name+".weight", name+".bias", name+".running_mean" and name+".running_var".
func NewBatchNorm(name string, channels int) (*BatchNorm, error) {
	if channels < 1 {
		return nil, fmt.Errorf("nn: layer %q: there are %d channels, want at least 1", name, channels)
	}
	var err error
	filled := func(suffix string, value float64) Param {
		p, failure := constantParam(name+suffix, value, 0, []int{channels})
		err = cmp.Or(err, failure)
		return p
	}
	running := func(p Param) Buffer { return Buffer{Name: p.Name, Tensor: p.Tensor, Momentum: 0.1} }
	l := &BatchNorm{filled(".weight", 1), filled(".bias", 0), running(filled(".running_mean", 0)), running(filled(".running_var", 1)), 1e-5}
	if err != nil {
		return nil, err
	}
	return l, nil
}

// Params implements [Layer].
func (l *BatchNorm) Params() []Param { return []Param{l.Weight, l.Bias} }

// Buffers returns the running statistics.
func (l *BatchNorm) Buffers() []Buffer { return []Buffer{l.Mean, l.Variance} }

// Forward returns (x - mean) / √(variance + Eps) · weight + bias.
func (l *BatchNorm) Forward(t *Tape, x Value, training bool) Value {
	return l.forward(t, x, Value{}, training, false)
}

// ForwardReLU gives the bits of [Tape.ReLU] of [BatchNorm.Forward] plus a residual, in one pass over the result.
// The residual has x's shape, or is the zero Value.
func (l *BatchNorm) ForwardReLU(t *Tape, x, residual Value, training bool) Value {
	return l.forward(t, x, residual, training, true)
}

// A channelScaling has the inputs x, weight, bias and residual.
type channelScaling struct {
	channelGrid
	ofBatch, relu bool
	means         array
	factors       array // the inverse standard deviations
}

func (l *BatchNorm) forward(t *Tape, x, residual Value, training, relu bool) Value {
	weight, bias := l.Weight.On(t), l.Bias.On(t)
	if !t.begin("BatchNorm", x, weight, bias) || !t.alsoRead(residual) {
		return Value{}
	}
	switch in, r := x.view(), residual.view(); {
	case in.Rank() < 2 || in.Dim(-1) < 1:
		return t.fail(fmt.Errorf("input %s is not [rows, …, channels]", in))
	case r.Valid() && !r.SameDims(in.Tensor):
		return t.fail(fmt.Errorf("the residual is %s, but the input is %s", r, in))
	case !t.checkNorm(x, l.Eps, "a weight", weight) || !t.checkNorm(x, l.Eps, "a bias", bias):
		return Value{}
	}
	op := keep(t, channelScaling{channelGrid: gridOf(x.view()), relu: relu})
	op.ofBatch = training && op.entries > 0 && !t.frozen[l.Mean.Name] && !t.frozen[l.Variance.Name]
	if op.findStatistics(t, l, x.dense()); t.err != nil {
		return Value{}
	}
	type args struct {
		channelGrid
		y, x, residual        array
		means, scales, shifts []float32
		floor                 float32
	}
	s := args{op.channelGrid, t.emptyLike(x.view()), x.dense(), residual.dense(), op.meansAlongLine(t), op.scales(t, weight), t.alongLine(op.channelGrid, bias.dense().floats()), 0}
	if !relu {
		s.floor = float32(math.Inf(-1))
	}
	inParallel(t, op.blocks(), op.grain(), s, func(s *args, from, to int) {
		for part := range s.spans(from, to) {
			if s.residual.Valid() {
				vector.BatchNormAdd(part.of(s.y), part.of(s.x), s.means, s.scales, s.shifts, part.of(s.residual), part.line)
			} else {
				vector.BatchNorm(part.of(s.y), part.of(s.x), s.means, s.scales, s.shifts, s.floor, part.line)
			}
		}
	})
	t.save(op.means)
	t.save(op.factors)
	return t.record(s.y, op)
}

// findStatistics sets the means and the factors.
func (op *channelScaling) findStatistics(t *Tape, l *BatchNorm, x array) {
	runningMeans, meanIndex := t.readBuffer(l.Mean, op.channels)
	runningVariances, varianceIndex := t.readBuffer(l.Variance, op.channels)
	if op.means, op.factors = t.empty(op.channels), t.empty(op.channels); t.err != nil {
		return
	}
	means, factors := op.means.floats(), op.factors.floats()
	factorOf := func(variance float64) float32 { return float32(1 / math.Sqrt(variance+l.Eps)) }
	if !op.ofBatch {
		copy(means, runningMeans)
		for i, variance := range runningVariances {
			factors[i] = factorOf(float64(variance))
		}
		return
	}
	n, sums := float64(op.pixels()), t.sumChannels(x)
	for i := range sums {
		sums[i] /= n
		means[i] = float32(sums[i])
	}
	t.measure(meanIndex, x.Dim(0), sums)
	squares := op.sumSquares(t, x)
	for i, sum := range squares {
		factors[i], squares[i] = factorOf(sum/n), sum/(n-1) // As in PyTorch, the running variance is unbiased.
	}
	if n > 1 {
		t.measure(varianceIndex, x.Dim(0), squares)
	}
}

// sumSquares takes the deviations from the means, in a pass of its own: a small variance beside a large mean would otherwise be lost.
func (op *channelScaling) sumSquares(t *Tape, x array) []float64 {
	type args struct {
		channelGrid
		sums, x array
		means   []float32
	}
	s := args{op.channelGrid, t.blockSums(op.channelGrid), x, op.meansAlongLine(t)}
	inParallel(t, op.blocks(), op.grain(), s, func(s *args, from, to int) {
		for part := range s.spans(from, to) {
			vector.ColumnSquares(part.sums(s.sums), part.of(s.x), s.means, part.line)
		}
	})
	return t.totals(op.channelGrid, s.sums)
}

func (op *channelScaling) meansAlongLine(t *Tape) []float32 {
	return t.alongLine(op.channelGrid, op.means.floats())
}

// scales returns each channel's weight times its factor, along a line.
func (op *channelScaling) scales(t *Tape, weight Value) []float32 {
	return t.alongLine(op.channelGrid, t.map2(vector.Multiply, elementGrain, t.empty(op.channels), weight.dense(), op.factors).floats())
}

// A scalingGrad is the backward pass of a channelScaling.
type scalingGrad struct {
	channelGrid
	grad, y, x, xGrad array
	masked            array // the gradient before the ReLU, which is grad without one
	sums, dots        array // by block

	means, slopes, offsets, scales []float32
}

func (op *channelScaling) backward(t *Tape, n *node, grad array) {
	x, weight, bias, residual := n.inputs[0], n.inputs[1], n.inputs[2], n.inputs[3]
	t.release(op.means)
	factors, g := t.release(op.factors).floats(), op.channelGrid
	s := scalingGrad{channelGrid: g, grad: t.dense(grad), x: x.dense(), sums: t.blockSums(g), dots: t.blockSums(g), means: op.meansAlongLine(t)}
	if s.masked = s.grad; op.relu {
		s.masked, s.y = t.spare(s.grad), n.value
	}
	inParallel(t, g.blocks(), g.grain(), s, (*scalingGrad).addUp)
	sums, dots := t.totals(g, s.sums), t.totals(g, s.dots)
	for i := range dots {
		dots[i] *= float64(factors[i])
	}
	if weight.needsGrad() {
		t.addGrad(weight, t.narrowed(dots, 1))
	}
	if bias.needsGrad() {
		t.addGrad(bias, t.narrowed(sums, 1))
	}
	if residual.needsGrad() {
		t.addGrad(residual, s.masked)
	}
	if !x.needsGrad() {
		return
	}
	share := 0.0 // of each entry in the statistics
	if op.ofBatch {
		share = 1 / float64(g.pixels())
	}
	for i := range dots {
		dots[i] *= float64(factors[i])
	}
	s.slopes, s.offsets = t.alongLine(g, t.narrowed(dots, share).floats()), t.alongLine(g, t.narrowed(sums, share).floats())
	s.scales, s.xGrad = op.scales(t, weight), t.spare(s.masked)
	inParallel(t, g.blocks(), g.grain(), s, (*scalingGrad).passOn)
	t.addGrad(x, s.xGrad)
}

func (s *scalingGrad) addUp(from, to int) {
	for part := range s.spans(from, to) {
		if s.y.Valid() {
			vector.ReLUGrad(part.of(s.masked), part.of(s.grad), part.of(s.y))
		}
		vector.BatchNormSums(part.sums(s.sums), part.sums(s.dots), part.of(s.masked), part.of(s.x), s.means, part.line)
	}
}

func (s *scalingGrad) passOn(from, to int) {
	for part := range s.spans(from, to) {
		vector.BatchNormGrad(part.of(s.xGrad), part.of(s.masked), part.of(s.x), s.means, s.slopes, s.offsets, s.scales, part.line)
	}
}
