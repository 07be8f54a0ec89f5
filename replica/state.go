package replica

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/lockstep/lockstep/internal/checkpointfile"
	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/worker"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/tensor"
)

// snapshotPieceBytes is what a thread copies at a time.
const snapshotPieceBytes = 1 << 20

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

// Load implements [worker.Program].
func (r *runner) Load(step int64, file io.Reader) (protocol.Loaded, error) {
	r.threads.freeze(nil)
	defer r.threads.freeze(r.state)
	if saved, err := checkpointfile.ReadInto(file, r.program.State); err != nil {
		return protocol.Loaded{}, err
	} else if saved != step {
		return protocol.Loaded{}, &checkpointfile.StreamError{Err: fmt.Errorf("it is of step %d in place of %d", saved, step)}
	}
	r.continueAfter(step)
	return protocol.Loaded{Last: r.over}, nil
}

// restore is Load for a checkpoint that is in memory.
func (r *runner) restore(saved store.Checkpoint) error {
	if len(saved.State) != len(r.names) {
		return fmt.Errorf("the run's state has %d tensors, and this program's has %d", len(saved.State), len(r.names))
	}
	for i, name := range r.names {
		if from, to := saved.State[name], r.state[i]; from.DType() != to.DType() || !from.SameDims(to) {
			return fmt.Errorf("the run's state has no %q of %v %v, as this program's does", name, to.DType(), to.Dims())
		}
	}
	r.threads.freeze(nil)
	defer r.threads.freeze(r.state)
	for i, name := range r.names {
		copy(r.state[i].Bytes(), saved.State[name].Bytes())
	}
	r.continueAfter(saved.Step)
	return nil
}

func (r *runner) continueAfter(step int64) {
	r.step, r.round, r.roundsHeld, r.over, r.effort = step+1, 0, 0, step >= r.job.Steps, effort{}
}

// Digest implements [worker.Program].
func (r *runner) Digest() protocol.State {
	return protocol.State{Step: r.step - 1, Digest: r.digestState()}
}

// Snapshot implements [worker.Program]. The next step waits for it, so all the threads copy.
func (r *runner) Snapshot() (_ worker.Snapshot, err error) {
	s := worker.Snapshot{Step: r.step - 1, State: Tensors{}, Weights: r.program.Weights, Lease: r.buffers.Lease()}
	copies := make([][]byte, len(r.state))
	var to, from [][]byte
	for i, t := range r.state {
		copies[i] = s.Lease.Bytes(len(t.Bytes()))
		to, from = slices.AppendSeq(to, slices.Chunk(copies[i], snapshotPieceBytes)), slices.AppendSeq(from, slices.Chunk(t.Bytes(), snapshotPieceBytes))
	}
	r.threads.all.Parallel(len(to), 1, func(first, end int) {
		for i := first; i < end; i++ {
			copy(to[i], from[i])
		}
	})
	for i, t := range r.state {
		if s.State[r.names[i]], err = tensor.FromBytes(t.DType(), copies[i], t.Dims()...); err != nil {
			return s, err
		}
	}
	return s, nil
}

// Metrics implements [worker.Program].
func (r *runner) Metrics() (map[string]float64, error) {
	metrics, err := r.metrics()
	if err = cmp.Or(err, checkMetricNames(metrics)); err != nil {
		return nil, fmt.Errorf("step %d: Metrics: %w", r.step-1, err)
	}
	return metrics, nil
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
