package replica

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/tensor"
)

func (p Program) validate() error {
	if p.Compute == nil {
		return errors.New("the program has no Compute")
	}
	if len(p.State) > reduce.MaxTensors {
		return fmt.Errorf("the program's State has %d tensors, and may have %d", len(p.State), reduce.MaxTensors)
	}
	for _, name := range slices.Sorted(maps.Keys(p.State)) {
		if err := reduce.CheckName(name); err != nil {
			return fmt.Errorf("the program's State: %w", err)
		}
		if t := p.State[name]; !t.Valid() || !t.IsContiguous() {
			return fmt.Errorf("the program's State: %q is not a contiguous tensor", name)
		}
	}
	for _, name := range p.Weights {
		if _, ok := p.State[name]; !ok {
			return fmt.Errorf("the program's Weights name %q, which is not in its State", name)
		}
	}
	return nil
}

func (p Program) weights() []string {
	if p.Weights == nil {
		return slices.Sorted(maps.Keys(p.State))
	}
	return p.Weights
}

// checkStateInPlace catches an Apply that put another tensor in State, which a checkpoint could not restore.
func (r *runner) checkStateInPlace() error {
	if len(r.program.State) != len(r.names) {
		return errors.New("it added to State or removed from it: give State all its tensors in the factory")
	}
	for i, name := range r.names {
		now, before := r.program.State[name], r.state[i]
		same := now.DType() == before.DType() && now.SameDims(before) && now.IsContiguous()
		if !same || now.Len() > 0 && &now.Bytes()[0] != &before.Bytes()[0] {
			return fmt.Errorf("it replaced %q in State: change it in place, as with tensor.Copy", name)
		}
	}
	return nil
}

// load overwrites the state with that after a step.
func (r *runner) load(step int64, saved Tensors) error {
	if len(saved) != len(r.names) {
		return fmt.Errorf("the run's state has %d tensors, and this program's has %d", len(saved), len(r.names))
	}
	for i, name := range r.names {
		if from, to := saved[name], r.state[i]; from.DType() != to.DType() || !from.SameDims(to) {
			return fmt.Errorf("the run's state has no %q of %v %v, as this program's does", name, to.DType(), to.Dims())
		}
	}
	r.threads.freeze(nil)
	defer r.threads.freeze(r.state)
	for i, name := range r.names {
		copy(r.state[i].Bytes(), saved[name].Bytes())
	}
	r.step, r.round, r.roundsHeld, r.over, r.pristine = step+1, 0, 0, step >= r.spec.Steps, false
	return nil
}

// copyInto returns copies of contiguous tensors, in the lease's memory.
func (t Tensors) copyInto(lease *pool.Lease) (copies Tensors, err error) {
	copies = make(Tensors, len(t))
	for name, original := range t {
		data := lease.Bytes(len(original.Bytes()))
		copy(data, original.Bytes())
		if copies[name], err = tensor.FromBytes(original.DType(), data, original.Dims()...); err != nil {
			return nil, err
		}
	}
	return copies, nil
}

func (r *runner) metrics() (metrics map[string]float64, err error) {
	if r.program.Metrics == nil || !r.over {
		return nil, nil
	}
	err = r.guard(func() error {
		metrics = r.program.Metrics()
		return nil
	})
	return metrics, err
}

// checkMetricNames refuses a name that neither a message nor the run's folder could hold.
func checkMetricNames(metrics map[string]float64) error {
	for _, name := range slices.Sorted(maps.Keys(metrics)) {
		if !utf8.ValidString(name) {
			return fmt.Errorf("the key %.40q is not UTF-8", name)
		}
	}
	return nil
}
