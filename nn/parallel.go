package nn

import (
	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/compute/vector"
	"github.com/lockstep/lockstep/tensor"
)

// How many entries repay handing them to another thread.
const (
	elementGrain = 1 << 14 // in a loop that waits on memory
	float32Grain = 1 << 13 // with an exponential in float32
	float64Grain = 1 << 11 // with one in float64
)

// rowGrain is elementGrain for a loop over rows.
func rowGrain(width int) int { return rowsIn(elementGrain, width) }

func rowsIn(entries, width int) int { return max(entries/max(width, 1), 1) }

// A rangeRunner is Engine.Parallel for a plain function and its argument,
// which saves the allocation of a closure on every call.
type rangeRunner[T any] struct {
	body  func(arg T, from, to int)
	arg   T
	bound func(from, to int)
}

func newRangeRunner[T any]() *rangeRunner[T] {
	r := new(rangeRunner[T])
	r.bound = func(from, to int) { r.body(r.arg, from, to) }
	return r
}

func (r *rangeRunner[T]) run(e *tensor.Engine, n, grain int, arg T, body func(arg T, from, to int)) {
	r.body, r.arg = body, arg
	e.Parallel(n, grain, r.bound)
}

// A task is work on a range, of any type.
type task interface{ run(from, to int) }

type taskOf[T any] struct {
	args T
	body func(args *T, from, to int)
}

func (j *taskOf[T]) run(from, to int) { j.body(&j.args, from, to) }

// inParallel runs body on ranges that cover [0, n), unless the tape has failed. It returns
// what they have made of args. So that nothing is allocated, body must capture no variable.
func inParallel[T any](t *Tape, n, grain int, args T, body func(args *T, from, to int)) *T {
	job := keep(t, taskOf[T]{args, body})
	if t.err == nil {
		t.threads.run(t.engine, n, grain, job, task.run)
	}
	return &job.args
}

// runItems does the items of a task on the engine's threads, unless the tape has failed.
func (t *Tape) runItems(task pool.Task, items int) {
	if t.err == nil {
		pool.OfEngine(t.engine).Run(task, items)
	}
}

// byThread returns scratch memory for each thread that may do an item, a guest of the pool among them.
func byThread[T any](t *Tape, kept *[]T) []T {
	if threads := t.engine.Threads() + 1; len(*kept) < threads {
		*kept = make([]T, threads)
	}
	return *kept
}

// map1 runs a loop over two contiguous arrays of one size, and returns the first.
func (t *Tape) map1(loop func(dst, a []float32), grain int, dst, a array) array {
	type args struct {
		loop   func(dst, a []float32)
		dst, a []float32
	}
	inParallel(t, dst.Len(), grain, args{loop, dst.floats(), a.floats()}, func(s *args, from, to int) { s.loop(s.dst[from:to], s.a[from:to]) })
	return dst
}

// map2 is map1 for three arrays.
func (t *Tape) map2(loop func(dst, a, b []float32), grain int, dst, a, b array) array {
	type args struct {
		loop      func(dst, a, b []float32)
		dst, a, b []float32
	}
	inParallel(t, dst.Len(), grain, args{loop, dst.floats(), a.floats(), b.floats()}, func(s *args, from, to int) {
		s.loop(s.dst[from:to], s.a[from:to], s.b[from:to])
	})
	return dst
}

// scale sets dst to a contiguous x times a factor, and returns it.
func (t *Tape) scale(dst, x array, factor float32) array {
	type args struct {
		dst, x []float32
		factor float32
	}
	inParallel(t, dst.Len(), elementGrain, args{dst.floats(), x.floats(), factor}, func(s *args, from, to int) {
		vector.Scale(s.dst[from:to], s.x[from:to], s.factor)
	})
	return dst
}

// A binaryInto is a function of package tensor that broadcasts its operands, and takes any strides.
type binaryInto func(dst, a, b tensor.Tensor) error

// copyInto sets dst to src, and returns it.
func (t *Tape) copyInto(dst, src array) array {
	return t.combine(func(dst, src, _ tensor.Tensor) error { return tensor.Copy(dst, src) }, dst, src, src)
}

// combine runs into on slices of dst, and returns dst.
func (t *Tape) combine(into binaryInto, dst, a, b array) array {
	const enoughSlices = 8
	if t.err != nil {
		return array{}
	}
	if t.engine.Threads() == 1 || dst.Len() <= elementGrain {
		t.check(into(dst.Tensor, a.Tensor, b.Tensor))
		return dst
	}
	a, b = t.broadcast(a, dst.Dims()), t.broadcast(b, dst.Dims())
	c := combination{into: into, operands: [...]tensor.Tensor{dst.Tensor, a.Tensor, b.Tensor}}
	for axis := 1; axis < dst.Rank() && dst.Dim(c.axis) < enoughSlices; axis++ {
		if dst.Dim(axis) > dst.Dim(c.axis) {
			c.axis = axis
		}
	}
	t.check(inParallel(t, dst.Dim(c.axis), rowGrain(dst.Len()/dst.Dim(c.axis)), c, (*combination).run).err)
	return dst
}

type combination struct {
	into     binaryInto
	operands [3]tensor.Tensor
	axis     int
	err      error // of the first slice, as all fare alike
}

func (c *combination) run(from, to int) {
	operands := c.operands
	for i, x := range operands {
		operands[i], _ = x.Slice(c.axis, from, to) // They all have dst's shape.
	}
	if err := c.into(operands[0], operands[1], operands[2]); from == 0 {
		c.err = err
	}
}
