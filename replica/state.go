package replica

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/tensor"
)

func (p Program) validate() error {
	if p.Compute == nil {
		return errors.New("the program has no Compute")
	}
	if len(p.State) > protocol.MaxTensors {
		return fmt.Errorf("the program's State has %d tensors, and may have %d", len(p.State), protocol.MaxTensors)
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

// StateBytes implements [worker.Program].
func (r *runner) StateBytes() int { return r.stateBytes }

// Load overwrites the state with that after a step.
func (r *runner) Load(step int64, saved map[string]tensor.Tensor) (protocol.Loaded, error) {
	if len(saved) != len(r.names) {
		return protocol.Loaded{}, fmt.Errorf("the run's state has %d tensors, and this program's has %d", len(saved), len(r.names))
	}
	for i, name := range r.names {
		if from, to := saved[name], r.state[i]; from.DType() != to.DType() || !from.SameDims(to) {
			return protocol.Loaded{}, fmt.Errorf("the run's state has no %q of %v %v, as this program's does", name, to.DType(), to.Dims())
		}
	}
	r.threads.freeze(nil)
	defer r.threads.freeze(r.state)
	for i, name := range r.names {
		copy(r.state[i].Bytes(), saved[name].Bytes())
	}
	r.step, r.round, r.roundsHeld, r.over = step+1, 0, 0, step >= r.job.Steps
	return protocol.Loaded{Last: r.over}, nil
}

// State implements [worker.Program]. An upload is a copy, since the next Apply may come before it has been sent.
func (r *runner) State(upload bool) (report protocol.State, copied wire.Payload, err error) {
	report = protocol.State{Step: r.step - 1, Digest: r.digestState(), Uploaded: upload}
	if !upload {
		return report, copied, nil
	}
	if report.Weights = r.program.Weights; report.Weights == nil {
		report.Weights = r.names
	}
	copied = wire.Payload{Tensors: Tensors{}, Lease: r.buffers.Lease()}
	for i, name := range r.names {
		if copied.Tensors[name], err = copyInto(copied.Lease, r.state[i]); err != nil {
			return report, copied, err
		}
	}
	report.Metrics, err = r.metrics()
	if err = cmp.Or(err, checkMetricNames(report.Metrics)); err != nil {
		err = fmt.Errorf("step %d: Metrics: %w", report.Step, err)
	}
	return report, copied, err
}

// copyInto returns a contiguous copy of t, in the lease's memory.
func copyInto(lease *pool.Lease, t tensor.Tensor) (tensor.Tensor, error) {
	size, err := tensor.SizeOf(t.DType(), t.Dims()...)
	if err != nil {
		return tensor.Tensor{}, err
	}
	data := lease.Bytes(size)
	copy(data, t.Contiguous().Bytes())
	return tensor.FromBytes(t.DType(), data, t.Dims()...)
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
