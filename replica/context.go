package replica

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

// Context is one call of Compute or Apply, and is valid until that returns.
// Its methods are for one goroutine at a time. A wrong use of one is the call's
// error, and ends the run.
type Context struct {
	// ID is the replica, from 0 to Replicas-1. Apply acts as replica 0.
	ID       int
	Replicas int
	// Step counts from 1.
	Step int64
	// Round counts from 0 within a step; see [Context.NextRound].
	Round int
	// Engine has the worker's threads. Its results are valid until the call returns.
	Engine *tensor.Engine
	// Summary keeps what replica 0 writes, and costs nothing on the others unless a summary asks for them.
	// Apply counts as the only replica, so it keeps every summary, whichever replicas that asks for.
	Summary summary.Scope

	seed     uint64
	random   Rand
	seeded   bool
	applying bool
	err      error

	results  *reduce.Results
	returned map[string]bool // the names that this replica has used
	outputs  wire.Payload
	buffers  *pool.Buffers
	mayPause bool   // the program allows it
	pause    func() // nil unless other replicas wait for their turn

	requests requests
}

// requests are what Apply has asked for.
type requests struct {
	nextRound, stop bool
	samples         int
}

// Sum returns t from Compute, to be added to the other replicas' tensors of
// that name. It has used t by the time that it returns. Return sums and counts
// rather than means, and divide in Apply.
func (c *Context) Sum(name string, t tensor.Tensor) { c.add(reduce.Sum, name, t) }

// Min is like [Context.Sum], for the smallest of each entry.
func (c *Context) Min(name string, t tensor.Tensor) { c.add(reduce.Min, name, t) }

// Max is like [Context.Sum], for the largest of each entry.
func (c *Context) Max(name string, t tensor.Tensor) { c.add(reduce.Max, name, t) }

// Concat is like [Context.Sum], but joins the tensors along their first axis,
// in which they may differ, in replica order. [Tensors.Ragged] tells them apart.
func (c *Context) Concat(name string, t tensor.Tensor) { c.add(reduce.Concat, name, t) }

// Output returns a copy of t from Compute to whoever runs the job, and not to
// Apply. Outputs arrive in replica order, and may hold NaN. The coordinator
// holds those of one round at a time, so spread a large result over steps.
func (c *Context) Output(name string, t tensor.Tensor) {
	if err := c.claim("Output", name); err != nil {
		c.fail(err)
	} else if err := c.keepOutput(name, t); err != nil {
		c.fail(fmt.Errorf("Output %q: %w", name, err))
	}
}

func (c *Context) keepOutput(name string, t tensor.Tensor) (err error) {
	switch {
	case !t.Valid():
		return errors.New("it is the zero Tensor")
	case len(c.outputs.Tensors) == protocol.MaxTensors:
		return reduce.ErrTooManyTensors
	case !tensor.AllFinite(t): // casting gives every NaN one bit pattern
		if t, err = tensor.Cast(t, t.DType()); err != nil {
			return err
		}
	}
	if c.outputs.Lease == nil {
		c.outputs = wire.Payload{Tensors: Tensors{}, Lease: c.buffers.Lease()}
	}
	c.outputs.Tensors[name], err = copyInto(c.outputs.Lease, t)
	return err
}

// Accumulator takes the place of [Context.Sum] without its copy, for a result
// that a kernel can write where it is needed. If add is false, overwrite all of
// acc with the replica's result. Otherwise add the finished result to it, in
// one addition for each entry, as [tensor.Accumulate] does.
func (c *Context) Accumulator(name string, dtype tensor.DType, dims ...int) (acc tensor.Tensor, add bool, err error) {
	if err = c.claim("Accumulator", name); err == nil {
		acc, add, err = c.results.Accumulator(reduce.Sum, name, dtype, dims)
	}
	c.fail(err)
	return acc, add, err
}

// MarkFinal says that the replica has finished the result called name, which may then travel to
// other workers while Compute goes on. Do not touch that name's accumulator afterwards. MarkFinal
// uses Engine, and ignores a name that the replica has not returned. It never changes the total:
// without it, every result is final when Compute returns. A tape of package nn calls it for you.
func (c *Context) MarkFinal(name string) {
	if !c.applying && c.err == nil {
		c.results.Finish(c.Engine, name)
	}
	if c.mayPause && c.pause != nil {
		c.pause()
	}
}

// NextRound is how Apply asks for one more round of Compute and Apply in this
// step, such as to spread validation over the replicas.
func (c *Context) NextRound() { c.request("NextRound").nextRound = true }

// Stop is how Apply makes this round the last of the run.
func (c *Context) Stop() { c.request("Stop").stop = true }

// CountSamples is how Apply adds to the count behind the run's samples a second.
func (c *Context) CountSamples(n int) { c.request("CountSamples").samples += n }

// Rand returns the call's random numbers, which depend only on the job's seed,
// the step, the round and the replica. Those of Apply are its own.
func (c *Context) Rand() *Rand {
	if !c.seeded {
		stream := uint64(c.ID)
		if c.applying {
			stream = uint64(c.Replicas)
		}
		c.random.source.Seed(c.seed, uint64(c.Step), uint64(c.Round), stream)
		c.seeded = true
	}
	return &c.random
}

func (c *Context) add(op reduce.Op, name string, t tensor.Tensor) {
	err := c.claim(op.String(), name)
	if err == nil {
		err = c.results.Add(op, name, t)
	}
	c.fail(err)
}

// claim allows a name once a call: a second addition would have no fixed place in the tree.
func (c *Context) claim(method, name string) error {
	if c.applying {
		return fmt.Errorf("%s %q: only Compute returns results", method, name)
	}
	if err := reduce.CheckName(name); err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	if c.returned[name] {
		return fmt.Errorf("%s %q: the replica has returned that name already", method, name)
	}
	c.returned[name] = true
	return nil
}

func (c *Context) request(method string) *requests {
	if !c.applying {
		c.fail(fmt.Errorf("only Apply may call %s", method))
	}
	return &c.requests
}

func (c *Context) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}
