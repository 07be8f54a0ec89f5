package coordinator

import (
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/tensor"
)

// Output is a result that a replica has for the caller alone.
type Output struct {
	Step    int64
	Round   int
	Replica int
	Name    string
	// Tensor is valid until the function that was given it returns.
	Tensor tensor.Tensor
}

// round is one Compute and Apply of a step.
type round struct {
	step  int64
	index int
}

func (r round) after(other round) bool {
	return r.step > other.step || r.step == other.step && r.index > other.index
}

// outputs hands replicas' outputs to the run's caller.
type outputs struct {
	receive   func(Output) error // may be nil
	delivered round              // the furthest; a rollback repeats rounds, and the caller must not see that
}

func (o *outputs) deliver(r round, reports []protocol.Message) error {
	if o.receive == nil || !r.after(o.delivered) {
		return nil
	}
	o.delivered = r
	for _, report := range reports {
		output, _ := report.Body.(protocol.Output)
		payload := wire.PayloadOf(report)
		for _, name := range slices.Sorted(maps.Keys(payload.Tensors)) {
			if err := o.receive(Output{Step: r.step, Round: r.index, Replica: output.Replica, Name: name, Tensor: payload.Tensors[name]}); err != nil {
				return err
			}
		}
		payload.Lease.Release()
	}
	return nil
}
