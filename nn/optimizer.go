package nn

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/lockstep/lockstep/tensor"
)

// An Optimizer updates named weights in place. All that it remembers is in the
// tensors of [Optimizer.State], so restoring those restores it.
type Optimizer struct {
	rule    rule
	weights []trainedWeight // sorted by name
	state   map[string]tensor.Tensor
	threads *rangeRunner[*trainedWeight]
}

// A rule is an optimiser's formula.
type rule interface {
	// begin works out the constants of a step.
	begin(step int64, gradScale float64)
	// update moves a range of w's elements.
	update(w *trainedWeight, from, to int)
}

type trainedWeight struct {
	name    string
	tensor  tensor.Tensor
	rule    rule
	data    []float32
	moments [][]float32
	grad    []float32 // during a step; nil if there is none
}

func newOptimizer(op string, r rule, weights map[string]tensor.Tensor, moments ...string) (*Optimizer, error) {
	o := &Optimizer{rule: r, state: map[string]tensor.Tensor{}, threads: newRangeRunner[*trainedWeight]()}
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		w := trainedWeight{name: name, tensor: weights[name], rule: r, data: floats(weights[name])}
		if err := checkWeight(name, w.tensor); err != nil {
			return nil, fmt.Errorf("nn: %s: %w", op, err)
		}
		for _, moment := range moments {
			key := "optimizer/" + name + "/" + moment
			if _, taken := weights[key]; taken {
				return nil, fmt.Errorf("nn: %s: weight %q has the name of the optimiser's own state", op, key)
			}
			zeros, err := tensor.Zeros(tensor.Float32, w.tensor.Dims()...)
			if err != nil {
				return nil, fmt.Errorf("nn: %s: %w", op, err)
			}
			o.state[key], w.moments = zeros, append(w.moments, floats(zeros))
		}
		o.state[name], o.weights = w.tensor, append(o.weights, w)
	}
	return o, nil
}

// State returns a new map of all the tensors that [Optimizer.Step] changes,
// fit to be a program's state: the weights, and for each its moments, named as
// in "optimizer/0.weight/exp_avg". Restore them by copying into them.
func (o *Optimizer) State() map[string]tensor.Tensor { return maps.Clone(o.state) }

// Step makes update number step, counted from 1, on e's threads. Each gradient
// is first multiplied by gradScale: 1/rows turns sums into means. A weight that
// grads lacks is left alone, and other names in grads are ignored. After an
// error nothing has changed.
func (o *Optimizer) Step(e *tensor.Engine, step int64, grads map[string]tensor.Tensor, gradScale float64) error {
	switch {
	case o.rule == nil:
		return errors.New("nn: Step: make the Optimizer with NewSGD or NewAdamW")
	case e == nil:
		return errors.New("nn: Step: the engine is nil")
	case step < 1:
		return fmt.Errorf("nn: Step: step is %d, but steps count from 1", step)
	case !(math.Abs(gradScale) <= math.MaxFloat32):
		return fmt.Errorf("nn: Step: the gradient scale is %v, want a finite float32", gradScale)
	}
	for i := range o.weights {
		w := &o.weights[i]
		w.grad = nil
		if grad, ok := grads[w.name]; ok {
			if grad.DType() != tensor.Float32 || !grad.SameDims(w.tensor) {
				return fmt.Errorf("nn: Step: weight %q is %s, but its gradient is %s", w.name, w.tensor, grad)
			}
			w.grad = floats(grad.Contiguous())
		}
	}
	o.rule.begin(step, gradScale)
	for i := range o.weights {
		if w := &o.weights[i]; len(w.grad) > 0 {
			o.threads.run(e, len(w.grad), elementGrain, w, (*trainedWeight).update)
			w.grad = nil
		}
	}
	return nil
}

func (w *trainedWeight) update(from, to int) { w.rule.update(w, from, to) }

// checkSetting refuses a value outside [0, limit), NaN included.
func checkSetting(op, name string, value, limit float64) error {
	switch {
	case 0 <= value && value < limit:
		return nil
	case limit == unlimited:
		return fmt.Errorf("nn: %s: %s is %v, want a finite number of at least 0", op, name, value)
	default:
		return fmt.Errorf("nn: %s: %s is %v, want at least 0 and below %v", op, name, value, limit)
	}
}

const unlimited = math.MaxFloat32
