package nn

import "github.com/lockstep/lockstep/tensor"

// elementGrain is how many elements of a cheap loop repay handing them to
// another thread.
const elementGrain = 1 << 14

// rowGrain is elementGrain for a loop over rows.
func rowGrain(width int) int { return max(elementGrain/max(width, 1), 1) }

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
