package coordinator

import (
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/network/wire"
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

// outputs holds replicas' outputs until their round is recorded.
type outputs struct {
	arriving  byReplica
	committed byReplica
	delivered round // the furthest; a rollback repeats rounds, and the caller must not see that
}

type byReplica map[int]wire.Packet

func (b byReplica) release() {
	for _, packet := range b {
		packet.Lease.Release()
	}
	clear(b)
}

func (o *outputs) keep(packet wire.Packet) {
	if o.arriving == nil {
		o.arriving = byReplica{}
	}
	replica := int(packet.GetOutput().GetReplica())
	o.arriving[replica].Lease.Release()
	packet.Lease.Retain()
	o.arriving[replica] = packet
}

func (o *outputs) commit() { o.arriving, o.committed = o.committed, o.arriving }

func (o *outputs) discard() {
	o.arriving.release()
	o.committed.release()
}

func (o *outputs) deliver(r round, receive func(Output) error) error {
	defer o.committed.release()
	if receive == nil || !r.after(o.delivered) {
		return nil
	}
	o.delivered = r
	for _, replica := range slices.Sorted(maps.Keys(o.committed)) {
		tensors := o.committed[replica].Tensors
		for _, name := range slices.Sorted(maps.Keys(tensors)) {
			if err := receive(Output{Step: r.step, Round: r.index, Replica: replica, Name: name, Tensor: tensors[name]}); err != nil {
				return err
			}
		}
	}
	return nil
}
