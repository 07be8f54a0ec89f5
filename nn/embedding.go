package nn

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/compute/vector"
	"github.com/lockstep/lockstep/tensor"
)

// Embedding is a layer that looks up the rows of a table.
type Embedding struct {
	Weight Param // [rows, width]
}

// NewEmbedding returns a layer with the weight name+".weight", which is sparse:
// a step costs only what the rows that it reads cost. Clear Weight.Sparse to
// have every row decay and coast on its momentum, as is PyTorch's default.
//
// The table starts uniform between ±1/width, as in fastText, so that rows which
// training seldom meets add little noise.
func NewEmbedding(name string, rows, width int, seed uint64) (*Embedding, error) {
	if rows < 1 || width < 1 {
		return nil, fmt.Errorf("nn: layer %q: %d rows of width %d, want at least 1 of each", name, rows, width)
	}
	weight, err := uniformParam(name+".weight", seed, 1/float64(width), rows, width)
	if err != nil {
		return nil, err
	}
	weight.Sparse = true
	return &Embedding{Weight: weight}, nil
}

// Params implements [Layer].
func (e *Embedding) Params() []Param { return []Param{e.Weight} }

// Forward is [Tape.Embedding] with the layer's table.
func (e *Embedding) Forward(t *Tape, ids []int32) Value { return t.Embedding(e.Weight.On(t), ids) }

// Bag is [Tape.EmbeddingBag] with the layer's table.
func (e *Embedding) Bag(t *Tape, ids, splits []int32) Value {
	return t.EmbeddingBag(e.Weight.On(t), ids, splits)
}

// Embedding returns the rows ids of a table of [rows, width], as [len(ids), width].
func (t *Tape) Embedding(table Value, ids []int32) Value {
	if !t.begin("Embedding", table) {
		return Value{}
	}
	return t.lookUp(table, ids, nil, len(ids))
}

// EmbeddingBag returns the mean of each bag of a table's rows, as
// [len(splits)-1, width]. Bag i is ids[splits[i]:splits[i+1]], and gives zeros
// if it is empty.
func (t *Tape) EmbeddingBag(table Value, ids, splits []int32) Value {
	if !t.begin("EmbeddingBag", table) {
		return Value{}
	}
	if len(splits) == 0 || splits[0] != 0 || int(splits[len(splits)-1]) != len(ids) || !slices.IsSorted(splits) {
		return t.fail(fmt.Errorf("the %d splits do not rise from 0 to %d, the number of IDs", len(splits), len(ids)))
	}
	return t.lookUp(table, ids, splits, len(splits)-1)
}

type lookup struct {
	ids, splits []int32 // in engine memory
	grad        array   // kept for sendRows, if the table is sparse
}

func (t *Tape) lookUp(table Value, ids, splits []int32, bags int) Value {
	if !t.check(checkIDs(ids, table.view().Tensor)) {
		return Value{}
	}
	op, width := keep(t, lookup{}), table.view().Dim(1)
	_, op.ids = t.int32s(ids)
	_, op.splits = t.int32s(splits)
	means := t.empty(bags, width)
	inParallel(t, bags, rowGrain(width*len(ids)/max(bags, 1)), bagMeans{op, table.dense().floats(), means.floats(), width}, (*bagMeans).run)
	return t.record(means, op)
}

type bagMeans struct {
	*lookup
	table, means []float32
	width        int
}

func (b *bagMeans) run(from, to int) {
	for i := from; i < to; i++ {
		mean, bag := b.means[i*b.width:][:b.width], b.bag(i)
		if len(bag) == 0 {
			clear(mean)
			continue
		}
		copy(mean, b.table[int(bag[0])*b.width:])
		for _, id := range bag[1:] {
			vector.Add(mean, mean, b.table[int(id)*b.width:])
		}
		divideAmong(mean, bag)
	}
}

func (op *lookup) backward(t *Tape, n *node, grad array) {
	table := n.inputs[0]
	if op.grad = t.hold(t.writable(grad)); table.node().sparse {
		return
	}
	sums := t.zeros(table.Dims()...)
	op.scatter(t, sums, func(id int32) int { return int(id) })
	t.addGrad(table, sums)
}

// scatter adds the gradient of each bag to the sums of the rows in it.
func (op *lookup) scatter(t *Tape, sums array, rowOf func(id int32) int) {
	grads, all, width := t.release(op.grad).floats(), sums.floats(), sums.Dim(1)
	for i := 0; i < op.grad.Dim(0) && t.err == nil; i++ {
		grad, bag := grads[i*width:][:width], op.bag(i)
		divideAmong(grad, bag)
		for _, id := range bag {
			sum := all[rowOf(id)*width:][:width]
			vector.Add(sum, sum, grad)
		}
	}
}

// bag returns the IDs behind row i of the result.
func (op *lookup) bag(i int) []int32 {
	if len(op.splits) == 0 {
		return op.ids[i : i+1]
	}
	return op.ids[op.splits[i]:op.splits[i+1]]
}

func divideAmong(x []float32, bag []int32) {
	if len(bag) > 1 {
		vector.Scale(x, x, 1/float32(len(bag)))
	}
}

func checkIDs(ids []int32, table tensor.Tensor) error {
	if table.Rank() != 2 {
		return fmt.Errorf("the table is %s, want [rows, width]", table)
	}
	rows := table.Dim(0)
	for i, id := range ids {
		if id < 0 || int(id) >= rows {
			return fmt.Errorf("ID %d is %d, but the table has rows 0 to %d", i, id, rows-1)
		}
	}
	return nil
}
