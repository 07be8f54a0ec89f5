package nn

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/compute/conv"
	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/compute/vector"
	"github.com/lockstep/lockstep/internal/weightless"
	"github.com/lockstep/lockstep/tensor"
)

// Conv2D is a convolutional layer for images of [rows, height, width, channels].
type Conv2D struct {
	Weight Param // [out, in, height, width], as in PyTorch
	Bias   Param // [out], or the zero Param for none
	Window Window
}

// NewConv2D returns a layer from so many channels to so many, with the weights name+".weight" and name+".bias".
// They are uniform between ±1/√(in·height·width) as in PyTorch, and depend only on the arguments.
func NewConv2D(name string, in, out int, window Window, seed uint64) (*Conv2D, error) {
	if in < 1 || out < 1 {
		return nil, fmt.Errorf("nn: layer %q: %d input channels and %d output channels, want at least 1 of each", name, in, out)
	}
	if err := window.check(); err != nil {
		return nil, fmt.Errorf("nn: layer %q: %w", name, err)
	}
	drawn, err := uniformLayer(name, seed, float64(in)*float64(window.Size[0]*window.Size[1]), out, in, window.Size[0], window.Size[1])
	if err != nil {
		return nil, err
	}
	return &Conv2D{drawn.Weight, drawn.Bias, window}, nil
}

// Params implements [Layer].
func (l *Conv2D) Params() []Param { return (&Linear{l.Weight, l.Bias}).Params() }

// Forward is [Tape.Conv2D] with the layer's weights.
func (l *Conv2D) Forward(t *Tape, x Value) Value { return l.forward(t, x, false, nil) }

// ForwardReLU gives the bits of [Tape.ReLU] after [Conv2D.Forward], in one pass over the result.
func (l *Conv2D) ForwardReLU(t *Tape, x Value) Value { return l.forward(t, x, true, nil) }

// ForwardReLUMaxPool gives the values of [Tape.MaxPool2D] after [Conv2D.ForwardReLU].
// It is faster and needs less memory, as it pools each image while that is in the cache, and keeps only the result.
func (l *Conv2D) ForwardReLUMaxPool(t *Tape, x Value, pool Window) Value {
	return l.forward(t, x, true, &pool)
}

func (l *Conv2D) forward(t *Tape, x Value, relu bool, maxPool *Window) Value {
	weight, bias := (&Linear{l.Weight, l.Bias}).values(t)
	return t.convolve(x, weight, bias, l.Window, relu, maxPool)
}

// Conv2D returns the cross-correlation of x [rows, height, width, in] with a weight of [out, in, window's height, window's width],
// plus a bias of [out], which may be the zero Value. The result is [rows, new height, new width, out]. The padding is zeros.
//
// A 3×3 window of stride 1, with at least 8 channels in and out, takes Winograd's F(2×2, 3×3).
func (t *Tape) Conv2D(x, weight, bias Value, window Window) Value {
	return t.convolve(x, weight, bias, window, false, nil)
}

func (t *Tape) convolve(x, weight, bias Value, window Window, relu bool, maxPool *Window) Value {
	if !t.begin("Conv2D", x, weight) || !t.alsoRead(bias) {
		return Value{}
	}
	layer, w, b := conv.Layer{In: t.imageShape(x.view()), Window: conv.Window(window), ReLU: relu}, weight.view(), bias.view()
	if out := t.over(layer.In, window); maxPool != nil {
		t.poolOver(out, *maxPool)
		layer.Pool = conv.Window(*maxPool)
	}
	switch {
	case t.err != nil:
		return Value{}
	case w.Rank() != 4 || w.Dim(0) < 1 || w.Dim(1) != layer.In.Channels || w.Dim(2) != window.Size[0] || w.Dim(3) != window.Size[1]:
		return t.fail(fmt.Errorf("input %s and weight %s are not [rows, height, width, in] and [out, in, %d, %d]", x.view(), w, window.Size[0], window.Size[1]))
	case b.Valid() && (b.Rank() != 1 || b.Dim(0) != w.Dim(0)):
		return t.fail(fmt.Errorf("weight %s and bias %s are not [out, …] and [out]", w, b))
	}
	layer.Filters = w.Dim(0)
	op := keep(t, convolution{Plan: conv.NewPlan(layer), scratch: byThread(t, &t.conv), x: x.dense(), weights: weight.dense(), bias: bias.dense()})
	if op.y = t.emptyImages(op.x.Dim(0), op.Out); maxPool != nil {
		op.choices = t.save(t.emptyLike(op.y))
	}
	if t.err == nil && op.ScratchLen(op.x.Dim(0)) > tensor.MaxBytes/float64(tensor.Float32.Size()) {
		return t.fail(fmt.Errorf("the working memory for input %s and weight %s is %w: the limit is %d GiB", x.view(), w, tensor.ErrTooLarge, tensor.MaxBytes>>30))
	}
	op.pack(t, conv.Forward)
	op.groupSize = min(op.Group(op.x.Dim(0)), max(op.x.Dim(0)/t.engine.Threads(), 1))
	op.run(t, (*convolution).forwardGroup, op.groups())
	return t.record(op.y, op)
}

// A convolution has the inputs x, weight and bias. It is a task of the engine's threads, in several stages.
type convolution struct {
	conv.Plan
	scratch []conv.Scratch
	stage   func(op *convolution, item int, s *conv.Scratch)

	x, weights, bias array
	filters, packed  []float32 // the weights as the plan arranges them, and as it packs those for a pass
	pass             conv.Pass
	groupSize        int
	y, choices       array

	// Only in the backward pass:
	grad, xGrad, filterGrad, weightGrad array
	// A wave is some groups that run side by side, from the first on. Each has a row of the partials.
	first    int
	partials array
}

// filterGrain filters are arranged at a time.
const filterGrain = 32

func (op *convolution) run(t *Tape, stage func(*convolution, int, *conv.Scratch), items int) {
	op.stage = stage
	t.runItems(op, items)
}

// Do implements [pool.Task].
func (op *convolution) Do(thread, item int) { op.stage(op, item, &op.scratch[thread]) }

func (op *convolution) groups() int { return ceilDiv(op.x.Dim(0), op.groupSize) }

func (op *convolution) group(a array, group int) []float32 {
	return a.images(group*op.groupSize, min((group+1)*op.groupSize, op.x.Dim(0)))
}

func (op *convolution) arrange(item int, s *conv.Scratch) {
	op.Arrange(op.filters, op.weights.floats(), item*filterGrain, min((item+1)*filterGrain, op.Filters), s)
}

func (op *convolution) restore(item int, s *conv.Scratch) {
	op.Restore(op.weightGrad.floats(), op.filterGrad.floats(), item*filterGrain, min((item+1)*filterGrain, op.Filters), s)
}

// pack has the engine keep what it makes of frozen weights, so that all of a step's replicas share the work.
func (op *convolution) pack(t *Tape, pass conv.Pass) {
	parts, length := op.Packing(pass)
	if op.pass, op.packed = pass, weightless.BlankForm(op.weights.Tensor, parts*length); op.packed != nil {
		return
	}
	if op.filters = t.empty(op.FilterLen()).floats(); t.err != nil {
		return
	}
	var filled bool
	if op.packed, filled = pool.KeptForm(t.engine, &op.weights.Tensor, op.Variant(pass), parts*length); filled {
		return
	}
	if op.packed == nil {
		op.packed = t.empty(parts * length).floats()
	}
	op.run(t, (*convolution).arrange, ceilDiv(op.Filters, filterGrain))
	op.run(t, func(op *convolution, part int, _ *conv.Scratch) {
		op.Pack(op.packed, op.filters, op.pass, part)
	}, parts)
}

func (op *convolution) forwardGroup(group int, s *conv.Scratch) {
	op.Forward(op.group(op.y, group), op.group(op.choices, group), op.group(op.x, group), op.packed, op.bias.floats(), s)
}

func (op *convolution) backward(t *Tape, n *node, grad array) {
	x, weight, bias := n.inputs[0], n.inputs[1], n.inputs[2]
	t.release(op.choices)
	op.groupSize = op.Group(op.x.Dim(0))
	if op.grad = t.dense(grad); op.ReLU {
		op.grad = t.maskGrad(op.grad, n.value)
	}
	if bias.needsGrad() {
		t.addGrad(bias, t.narrowed(t.sumChannels(op.grad), 1))
	}
	if x.needsGrad() {
		op.pack(t, conv.Backward)
		op.xGrad = t.emptyLike(op.x)
	}
	if weight.needsGrad() {
		t.addGrad(weight, op.sumWeightGrad(t))
	} else if x.needsGrad() {
		op.run(t, (*convolution).backwardGroup, op.groups())
	}
	if x.needsGrad() {
		t.addGrad(x, op.xGrad)
	}
}

// sumWeightGrad does the backward pass in waves, so that the groups' gradients are added in order with memory for one on each thread.
func (op *convolution) sumWeightGrad(t *Tape) array {
	wave := min(t.engine.Threads(), op.groups())
	if wave > 1 {
		wave = min(groupsInWave*wave, op.groups())
	}
	if op.filterGrad, op.partials = t.empty(op.FilterLen()), t.empty(wave, op.FilterLen()); wave == 0 {
		clear(op.filterGrad.floats())
	}
	for op.first = 0; op.first < op.groups() && t.err == nil; op.first += wave {
		type args struct {
			sum, partials array
			from, to      int
		}
		terms := args{op.filterGrad, op.partials, 0, min(wave, op.groups()-op.first)}
		if op.run(t, (*convolution).backwardGroup, terms.to); op.startsInPlace() {
			terms.from = 1
		}
		inParallel(t, op.FilterLen(), elementGrain, terms, func(s *args, from, to int) {
			for row, sum := s.from, s.sum.floats()[from:to]; row < s.to; row++ {
				vector.Add(sum, sum, s.partials.rows(row, row+1)[from:])
			}
		})
	}
	op.weightGrad = t.emptyLike(op.weights)
	op.run(t, (*convolution).restore, ceilDiv(op.Filters, filterGrain))
	return op.weightGrad
}

// groupsInWave on each thread even out their times.
const groupsInWave = 2

// startsInPlace reports whether a wave's first group can go straight into the sum, with the same bits.
func (op *convolution) startsInPlace() bool { return op.first == 0 || op.IsOneBand() }

func (op *convolution) backwardGroup(item int, s *conv.Scratch) {
	group := op.first + item
	g := conv.Grads{X: op.group(op.xGrad, group), Packed: op.packed}
	switch {
	case !op.filterGrad.Valid():
	case item == 0 && op.startsInPlace():
		g.Filters, g.Add = op.filterGrad.floats(), group > 0
	default:
		g.Filters = op.partials.rows(item, item+1)
	}
	op.Backward(g, op.group(op.grad, group), op.group(op.choices, group), op.group(op.x, group), s)
}
