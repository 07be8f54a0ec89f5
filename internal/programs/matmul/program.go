package matmul

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
)

// outputName is that of a replica's one output: a vector of its entries of the result.
const outputName = "entries"

// multiplier is a worker's side of a job. It has no state: a step depends on the inputs alone.
type multiplier struct {
	*plan
	a, b    operand
	options []tensor.MatMulOption
}

// Program is the replica.Factory for a job from [Prepare].
func Program(spec replica.Spec) (replica.Program, error) {
	var s settings
	if err := json.Unmarshal(spec.Settings, &s); err != nil {
		return replica.Program{}, fmt.Errorf("the job's settings: %w", err)
	}
	var w multiplier
	err := cmp.Or(s.check(), w.a.open(spec, keyA), w.b.open(spec, keyB))
	if err == nil {
		w.plan, err = newPlan(s, spec.Replicas, w.a.array, w.b.array)
	}
	if err != nil {
		return replica.Program{}, err
	}
	w.arrangeOperands()
	return replica.Program{Compute: w.compute}, nil
}

func (o *operand) open(spec replica.Spec, key string) (err error) {
	input, ok := spec.Inputs[key]
	if !ok {
		return fmt.Errorf("the job has no input %s", key)
	}
	o.file, o.array, err = openArray(input.Name, input, input.Size())
	return err
}

func (w *multiplier) arrangeOperands() {
	rows, columns := len(w.batch), len(w.batch)+1
	w.a.align(w.plan, rows, !w.swapsA())
	w.b.align(w.plan, columns, w.swapsB())
	w.a.shared = product(w.a.batch()) == 1 && product(w.batch) > 1
	// Every row needs a whole matrix of B, which is divided only where rows themselves are.
	w.a.divisible, w.b.divisible = rows+1, rows
	if w.unit < w.n {
		w.b.divisible = columns + 1
	}
	set := []bool{w.TransposeA, w.TransposeB, w.AdjointA, w.AdjointB}
	for i, option := range []tensor.MatMulOption{tensor.TransposeA, tensor.TransposeB, tensor.AdjointA, tensor.AdjointB} {
		if set[i] {
			w.options = append(w.options, option)
		}
	}
}

func (w *multiplier) compute(c *replica.Context) error {
	entries := w.entries(c.Step, c.ID)
	if entries.len() == 0 {
		return nil
	}
	work := w.products
	if w.adders > 0 {
		work = w.sums
	}
	share, err := work(c, entries)
	if err != nil {
		return err
	}
	c.Output(outputName, share)
	return summarize(c.Summary.In(Name), share)
}

// products returns a span of the products' entries.
func (w *multiplier) products(c *replica.Context, entries span) (tensor.Tensor, error) {
	share, err := c.Engine.Empty(w.dtype, entries.len())
	if err != nil {
		return tensor.Tensor{}, err
	}
	return share, eachBox(share, boxesOf(w.productDims(), entries), func(dst tensor.Tensor, b box) error {
		return w.multiply(c.Engine, dst, b)
	})
}

// sums returns a span of the entries of one matrix: the sum, in ascending order, of the replica's part of the batch.
func (w *multiplier) sums(c *replica.Context, entries span) (tensor.Tensor, error) {
	share, err := c.Engine.Zeros(w.sumDType(), entries.len())
	matrices := span{0, product(w.batch)}.share(c.ID, w.adders)
	if err != nil || matrices.len() == 0 || w.k == 0 {
		return share, err
	}
	atOnce := min(matrices.len(), max(1, w.pieceBytes()/(entries.len()*w.sumDType().Size())))
	scratch, err := c.Engine.Empty(w.workDType(), atOnce*entries.len())
	if err != nil {
		return tensor.Tensor{}, err
	}
	return share, eachBox(share, boxesOf([]int{w.m, w.n}, entries), func(total tensor.Tensor, tile box) error {
		for first := matrices.from; first < matrices.to; first += atOnce {
			boxes := boxesOf(w.batch, span{first, min(first+atOnce, matrices.to)})
			for i := range boxes {
				boxes[i] = slices.Concat(boxes[i], tile)
			}
			err := eachBox(scratch, boxes, func(products tensor.Tensor, b box) error {
				if err := w.multiply(c.Engine, products, b); err != nil {
					return err
				}
				return addEach(total, products)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// multiply writes a box of the products into dst, halving it until the operands' parts are small.
func (w *multiplier) multiply(engine *tensor.Engine, dst tensor.Tensor, products box) error {
	axis, tooLarge := w.b.axisToDivide(products, w.pieceBytes())
	if !tooLarge {
		axis, tooLarge = w.a.axisToDivide(products, w.pieceBytes())
	}
	if !tooLarge {
		a, errA := w.a.read(products)
		b, errB := w.b.read(products)
		if err := cmp.Or(errA, errB); err != nil {
			return err
		}
		return engine.MatMulInto(dst, a, b, w.options...)
	}
	whole := products[axis]
	for i := range 2 {
		half := whole.share(i, 2)
		view, err := dst.Slice(axis, half.from-whole.from, half.to-whole.from)
		if err == nil {
			err = w.multiply(engine, view, products.with(axis, half))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// eachBox lays the boxes end to end in a vector, and visits each with its view of that.
func eachBox(vector tensor.Tensor, boxes []box, visit func(view tensor.Tensor, b box) error) error {
	at := 0
	for _, b := range boxes {
		view, err := vector.Slice(0, at, at+b.len())
		if err == nil {
			view, err = view.Reshape(b.dims()...)
		}
		if err == nil {
			err = visit(view, b)
		}
		if err != nil {
			return err
		}
		at += b.len()
	}
	return nil
}
