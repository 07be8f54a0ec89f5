package nn

import (
	"math"

	"github.com/lockstep/lockstep/tensor"
)

// GradientNorm returns the Euclidean norm of all the gradients, sparse ones
// too, that [Optimizer.Step] would use with the same arguments. To clip a norm
// above a limit, give Step gradScale·limit/norm.
func (o *Optimizer) GradientNorm(e *tensor.Engine, grads map[string]tensor.Tensor, gradScale float64) (float64, error) {
	defer o.release()
	if err := o.take("GradientNorm", e, grads, gradScale); err != nil {
		return 0, err
	}
	sum := 0.0
	for i := range o.weights {
		w := &o.weights[i]
		if len(w.grad) > 0 {
			w.squares = resize(w.squares, ceilDiv(len(w.grad), elementGrain))
			o.threads.run(e, len(w.squares), 1, w, (*trainedWeight).squareBlocks)
		} else {
			w.squares = resize(w.squares, w.sparse.count())
			o.threads.run(e, len(w.squares), rowGrain(w.sparse.width), w, (*trainedWeight).squareRows)
		}
		for _, part := range w.squares {
			sum += part
		}
	}
	return float64(math.Sqrt(sum) * math.Abs(gradScale)), nil
}

func (w *trainedWeight) squareBlocks(from, to int) {
	for block := from; block < to; block++ {
		w.squares[block] = sumOfSquares(w.grad[block*elementGrain : min((block+1)*elementGrain, len(w.grad))])
	}
}

func (w *trainedWeight) squareRows(from, to int) {
	for slot := from; slot < to; slot++ {
		w.squares[slot] = sumOfSquares(w.sparse.sum(slot))
	}
}

// sumOfSquares keeps four sums, so that no addition waits for the one before.
func sumOfSquares(x []float32) float64 {
	square := func(v float32) float64 { return float64(float64(v) * float64(v)) }
	var a, b, c, d float64
	for ; len(x) >= 4; x = x[4:] {
		a, b, c, d = a+square(x[0]), b+square(x[1]), c+square(x[2]), d+square(x[3])
	}
	for _, v := range x {
		a += square(v)
	}
	return (a + b) + (c + d)
}
