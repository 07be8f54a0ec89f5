package nn

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/compute/vector"
	"github.com/lockstep/lockstep/tensor"
)

// Sum adds up x along the given axes, which leave the shape, or along all of
// them if none is given.
func (t *Tape) Sum(x Value, axes ...int) Value { return t.reduce("Sum", x, axes, false) }

// Mean is [Tape.Sum] divided by the number of entries in each sum. For a loss,
// sum over the rows instead, so that replicas can add theirs up.
func (t *Tape) Mean(x Value, axes ...int) Value { return t.reduce("Mean", x, axes, true) }

type axisSet [tensor.MaxRank]bool

type reduction struct {
	axes   axisSet
	factor float32
}

func (t *Tape) reduce(name string, x Value, axes []int, isMean bool) Value {
	if !t.begin(name, x) {
		return Value{}
	}
	op, count := keep(t, reduction{}), 1
	for _, axis := range axes {
		if axis = t.resolveAxis(x.view(), axis); op.axes[axis] {
			t.fail(fmt.Errorf("%v names axis %d of %s twice", slices.Clone(axes), axis, x.view()))
		}
		op.axes[axis] = true
	}
	for axis, dim := range x.Dims() {
		if op.axes[axis] = op.axes[axis] || len(axes) == 0; op.axes[axis] && isMean {
			count *= dim
		}
	}
	op.factor = float32(1 / float64(count))
	return t.record(t.sumOver(x.view(), op.axes, count), op)
}

func (op *reduction) backward(t *Tape, n *node, grad array) {
	x := n.inputs[0]
	dims := x.Dims()
	for axis := range dims {
		if op.axes[axis] {
			dims[axis] = 1
		}
	}
	if op.factor != 1 {
		grad = t.dense(grad)
		grad = t.scale(t.spare(grad), grad, op.factor)
	}
	t.addGrad(x, t.broadcast(t.reshape(grad, dims), x.Dims()))
}

// sumOver has the bits of [tensor.Sum] and [tensor.Mean]: sums in float64 and in row-major order, over a divisor.
func (t *Tape) sumOver(x array, axes axisSet, divisor int) array {
	// The axes that are summed move next to the last of them, which is where they usually are.
	var order, summed, dims [tensor.MaxRank]int
	before, within, kept := order[:0], summed[:0], dims[:0]
	s := orderedSums{count: 1, inner: 1, divisor: float64(divisor)}
	last := x.Rank() - 1
	for last >= 0 && !axes[last] {
		last--
	}
	for axis, dim := range x.Dims() {
		switch {
		case axes[axis]:
			within, s.count = append(within, axis), s.count*dim
		case axis < last:
			before, kept = append(before, axis), append(kept, dim)
		default:
			within, kept, s.inner = append(within, axis), append(kept, dim), s.inner*dim
		}
	}
	y := t.empty(kept...)
	s.x, s.y, s.sums = t.dense(t.permute(x, append(before, within...))).floats(), y.floats(), t.float64s(y.Len())
	inParallel(t, y.Len(), max(rowGrain(s.count), min(s.inner, minColumns)), s, (*orderedSums).run)
	return y
}

// minColumns keep threads from fighting over a cache line.
const minColumns = 64

// orderedSums sums the middle axis of an x of […, count, inner].
type orderedSums struct {
	x, y         []float32
	sums         []float64
	count, inner int
	divisor      float64
}

func (s *orderedSums) run(from, to int) {
	if s.inner == 1 {
		vector.OrderedSums(s.sums[from:to], s.x[from*s.count:to*s.count], s.count)
	}
	for at := from; s.inner > 1 && at < to; {
		outer, column := at/s.inner, at%s.inner
		sums := s.sums[at:min(to, at-column+s.inner)]
		clear(sums)
		for row := range s.count {
			vector.AddWidened(sums, s.x[(outer*s.count+row)*s.inner+column:])
		}
		at += len(sums)
	}
	for i := from; i < to; i++ {
		s.y[i] = float32(s.sums[i] / s.divisor)
	}
}

// sumColumns adds up the rows of a contiguous x in float32, from the first to the last.
func (t *Tape) sumColumns(x array, width int) array {
	type args struct{ sums, x []float32 }
	sums := t.zeros(width)
	inParallel(t, width, max(minColumns, rowGrain(x.Len()/max(width, 1))), args{sums.floats(), x.floats()}, func(s *args, from, to int) {
		for row := 0; row < len(s.x); row += len(s.sums) {
			vector.Add(s.sums[from:to], s.sums[from:to], s.x[row+from:])
		}
	})
	return sums
}
