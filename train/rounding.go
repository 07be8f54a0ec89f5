package train

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/internal/compute/vector"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
)

// roundingGrain is the number of entries that repay handing them to another thread.
const roundingGrain = 1 << 14

// A rounder is the sink that returns a replica's gradients as bfloat16. The replica tree
// does the rest, as it adds and sends every result in that result's own dtype.
//
// The tape writes each gradient to scratch memory, and never into the sibling's sum, which would skip the leaf's rounding.
// A tape finishes one gradient before it begins the next, so the scratch is only as large as the largest weight.
type rounder struct {
	context *replica.Context
	scratch *scratchPool
	open    openGradient
}

// A scratchPool lends memory for one gradient at a time. Interleaved replicas pause between gradients, so they share it.
type scratchPool struct {
	mu   sync.Mutex
	free [][]float32
}

func (p *scratchPool) take(length int) []float32 {
	p.mu.Lock()
	defer p.mu.Unlock()
	var scratch []float32
	if last := len(p.free) - 1; last >= 0 {
		scratch, p.free = p.free[last], p.free[:last]
	}
	return kernel.Grow(&scratch, length)
}

func (p *scratchPool) giveBack(scratch []float32) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, scratch[:cap(scratch)])
}

// An openGradient is one that the tape is writing.
type openGradient struct {
	name   string
	exact  []float32 // in the scratch
	result []uint16  // the context's accumulator
	add    bool      // the accumulator holds the sibling's term
}

func (r *rounder) begin(c *replica.Context) { r.context, r.open = c, openGradient{} }

// Accumulator implements nn.Sink. The statistics of buffers are float64, and pass as they are.
func (r *rounder) Accumulator(name string, dtype tensor.DType, dims ...int) (acc tensor.Tensor, add bool, err error) {
	if dtype != tensor.Float32 {
		return r.context.Accumulator(name, dtype, dims...)
	}
	if r.open.name != "" {
		return tensor.Tensor{}, false, fmt.Errorf("the gradient of %q began before that of %q was final", name, r.open.name)
	}
	result, add, err := r.context.Accumulator(name, tensor.BFloat16, dims...)
	if err != nil {
		return tensor.Tensor{}, false, err
	}
	r.open = openGradient{name: name, exact: r.scratch.take(result.Len()), result: bitsOf(result), add: add}
	acc, err = tensor.FromSlice(r.open.exact)
	if err == nil {
		acc, err = acc.Reshape(dims...)
	}
	return acc, false, err
}

// MarkFinal rounds the gradient, which may then travel while the backward pass goes on.
func (r *rounder) MarkFinal(name string) {
	if g := r.open; g.name == name {
		round := vector.ToBFloat16
		if g.add {
			round = vector.AddAsBFloat16
		}
		convert(r.context.Engine, round, g.result, g.exact)
		r.scratch.giveBack(g.exact)
		r.open = openGradient{}
	}
	r.context.MarkFinal(name)
}

// Concat implements nn.Sink. It rounds the rows of a sparse gradient, and leaves their IDs alone.
func (r *rounder) Concat(name string, t tensor.Tensor) {
	if t.DType() == tensor.Float32 {
		exact := floatsIn(t)
		t, _ = r.context.Engine.Empty(tensor.BFloat16, t.Dims()...) // a shape that serves float32 serves bfloat16
		convert(r.context.Engine, vector.ToBFloat16, bitsOf(t), exact)
	}
	r.context.Concat(name, t)
}

// applyRounded widens the total's gradients for the optimiser, in the memory that the activations had.
func (t *trainer) applyRounded(c *replica.Context, total replica.Tensors) error {
	widened := make(replica.Tensors, len(total))
	for _, name := range slices.Sorted(maps.Keys(total)) { // in one order, so that the engine's memory fits at every step
		x := total[name]
		if x.DType() == tensor.BFloat16 {
			wide, err := c.Engine.Empty(tensor.Float32, x.Dims()...)
			if err != nil {
				return err
			}
			convert(c.Engine, vector.FromBFloat16, floatsIn(wide), bitsOf(x))
			x = wide
		}
		widened[name] = x
	}
	return t.apply(c, widened)
}

func convert[To, From any](engine *tensor.Engine, loop func([]To, []From), dst []To, src []From) {
	engine.Parallel(len(dst), roundingGrain, func(from, to int) { loop(dst[from:to], src[from:to]) })
}

func floatsIn(t tensor.Tensor) []float32 {
	values, _ := tensor.Data[float32](t.Contiguous()) // the caller has checked the dtype
	return values
}

// bitsOf views a contiguous bfloat16 tensor as the vector loops take it.
func bitsOf(t tensor.Tensor) []uint16 {
	flat, _ := tensor.FromBytes(tensor.Uint16, t.Bytes(), t.Len()) // the two dtypes have one size
	bits, _ := tensor.Data[uint16](flat)
	return bits
}
