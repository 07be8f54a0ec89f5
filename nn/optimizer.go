package nn

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/tensor"
)

// An Optimizer updates named weights in place. All that it remembers is in the
// tensors of [Optimizer.State], so restoring those restores it.
type Optimizer struct {
	rule     rule
	lr       float64
	schedule Schedule
	groups   []group         // the first has the configured settings, for weights in no other
	weights  []trainedWeight // sorted by name
	state    map[string]tensor.Tensor
	threads  *rangeRunner[*trainedWeight]
}

// A rule is an optimiser's formula.
type rule interface {
	// begin works out the constants of a step, for one group.
	begin(step int64, lr, weightDecay, gradScale float64)
	// update moves as many of w's elements as grad has, starting at from.
	update(w *trainedWeight, from int, grad []float32)
}

type trainedWeight struct {
	name    string
	tensor  tensor.Tensor
	rule    rule
	group   int
	data    []float32
	moments [][]float32
	grad    []float32      // during a step; nil if there is none
	sparse  sparseGradient // likewise
	squares []float64      // the parts of the squared norm
}

func newOptimizer(op string, r rule, lr, weightDecay float64, weights map[string]tensor.Tensor, moments ...string) (*Optimizer, error) {
	o := &Optimizer{rule: r, lr: lr, groups: []group{{lr: lr, weightDecay: weightDecay}}, state: map[string]tensor.Tensor{}, threads: newRangeRunner[*trainedWeight]()}
	memory := zerosFor(weights, len(moments))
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
			zeros, err := tensor.FromBytes(tensor.Float32, memory[:4*len(w.data):4*len(w.data)], w.tensor.Dims()...)
			memory = memory[4*paddedLen(w.tensor):]
			if err != nil {
				return nil, fmt.Errorf("nn: %s: %w", op, err)
			}
			o.state[key], w.moments = zeros, append(w.moments, floats(zeros))
		}
		o.state[name], o.weights = w.tensor, append(o.weights, w)
	}
	return o, nil
}

// zerosFor returns one block for all the moments. It can lie in huge pages, which spare a large model's first step most of its page faults.
func zerosFor(weights map[string]tensor.Tensor, copies int) []byte {
	entries := 0
	for _, w := range weights {
		if w.DType() == tensor.Float32 && w.IsContiguous() {
			entries += paddedLen(w)
		}
	}
	return kernel.Allocate[byte](4 * copies * entries)
}

func paddedLen(w tensor.Tensor) int {
	const cacheLine = 16
	return ceilDiv(w.Len(), cacheLine) * cacheLine
}

// State returns a new map of all the tensors that [Optimizer.Step] changes,
// fit to be a program's state: the weights, and for each its moments, named as
// in "optimizer/0.weight/exp_avg". Restore them by copying into them.
func (o *Optimizer) State() map[string]tensor.Tensor { return maps.Clone(o.state) }

// Step makes update number step, counted from 1, on e's threads. Each gradient
// is first multiplied by gradScale: 1/rows turns sums into means. A weight that
// grads lacks is left alone, and other names in grads are ignored. After an
// error nothing has changed.
//
// Of a weight with a sparse gradient only the rows that it names move, along
// with their moments, and only they decay.
func (o *Optimizer) Step(e *tensor.Engine, step int64, grads map[string]tensor.Tensor, gradScale float64) error {
	const op = "Step"
	if step < 1 {
		return fmt.Errorf("nn: %s: step is %d, but steps count from 1", op, step)
	}
	defer o.release()
	if err := o.take(op, e, grads, gradScale); err != nil {
		return err
	}
	if err := o.setRates(op, step); err != nil {
		return err
	}
	for i := range o.weights {
		w := &o.weights[i]
		if i == 0 || w.group != o.weights[i-1].group {
			o.rule.begin(step, o.groups[w.group].rate, o.groups[w.group].weightDecay, gradScale)
		}
		if len(w.grad) > 0 {
			o.threads.run(e, len(w.grad), elementGrain, w, (*trainedWeight).update)
		} else if w.sparse.count() > 0 {
			o.threads.run(e, w.sparse.count(), rowGrain(w.sparse.width), w, (*trainedWeight).updateRows)
		}
	}
	return nil
}

// SetLR sets the learning rate from the next [Optimizer.Step] on, which refuses
// a bad one. The rate is no part of the state: work it out from the step's
// number, and set it before every step, or use [Optimizer.SetSchedule].
//
// Each group's rate keeps its proportion to the configured rate. If that was 0
// there is no proportion, and only a schedule moves the groups' rates.
func (o *Optimizer) SetLR(lr float64) { o.lr = lr }

func (o *Optimizer) checkMade(op string) error {
	if o.rule == nil {
		return fmt.Errorf("nn: %s: make the Optimizer with NewSGD or NewAdamW", op)
	}
	return nil
}

// take checks the gradients and hands each to its weight, until release.
func (o *Optimizer) take(op string, e *tensor.Engine, grads map[string]tensor.Tensor, gradScale float64) error {
	if err := o.checkMade(op); err != nil {
		return err
	}
	switch {
	case e == nil:
		return fmt.Errorf("nn: %s: the engine is nil", op)
	case !(math.Abs(gradScale) <= math.MaxFloat32):
		return fmt.Errorf("nn: %s: the gradient scale is %v, want a finite float32", op, gradScale)
	}
	for i := range o.weights {
		if err := o.weights[i].take(grads); err != nil {
			return fmt.Errorf("nn: %s: %w", op, err)
		}
	}
	return nil
}

func (o *Optimizer) release() {
	for i := range o.weights {
		o.weights[i].grad = nil
		o.weights[i].sparse.release()
	}
}

func (w *trainedWeight) take(grads map[string]tensor.Tensor) error {
	grad, dense := grads[w.name]
	if dense {
		if grad.DType() != tensor.Float32 || !grad.SameDims(w.tensor) {
			return fmt.Errorf("weight %q is %s, but its gradient is %s", w.name, w.tensor, grad)
		}
		w.grad = floats(grad.Contiguous())
	}
	if err := w.sparse.take(w.name, w.tensor, grads); err != nil {
		return err
	}
	if dense && w.sparse.count() > 0 { // replicas used the table in different ways
		w.grad = slices.Clone(w.grad)
		w.sparse.addTo(w.grad)
	}
	return nil
}

func (w *trainedWeight) update(from, to int) { w.rule.update(w, from, w.grad[from:to]) }

func (w *trainedWeight) updateRows(from, to int) {
	for slot := from; slot < to; slot++ {
		w.rule.update(w, w.sparse.offset(slot), w.sparse.sum(slot))
	}
}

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
