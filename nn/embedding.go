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
	return t.lookUp("Embedding", table, ids, nil, len(ids))
}

// EmbeddingBag returns the mean of each bag of a table's rows, as
// [len(splits)-1, width]. Bag i is ids[splits[i]:splits[i+1]], and gives zeros
// if it is empty.
func (t *Tape) EmbeddingBag(table Value, ids, splits []int32) Value {
	const op = "EmbeddingBag"
	if len(splits) == 0 || splits[0] != 0 || int(splits[len(splits)-1]) != len(ids) || !slices.IsSorted(splits) {
		return t.fail(op, fmt.Errorf("the %d splits do not rise from 0 to %d, the number of IDs", len(splits), len(ids)))
	}
	return t.lookUp(op, table, ids, splits, len(splits)-1)
}

func (t *Tape) lookUp(op string, table Value, ids, splits []int32, bags int) Value {
	if !t.ready(op, table) || !t.check(op, checkIDs(ids, table.Tensor())) {
		return Value{}
	}
	width := table.Tensor().Dim(1)
	n := node{value: t.empty(op, bags, width), inputs: t.keep(table), isLookup: true, backward: lookUpBackward}
	_, n.ids = t.int32s(op, ids)
	_, n.splits = t.int32s(op, splits)
	y := t.record(n)
	if t.err == nil {
		t.threads.run(t.engine, bags, rowGrain(width*len(ids)/max(bags, 1)), y.node(), averageBags)
	}
	return y
}

func averageBags(n *node, from, to int) {
	table, means, width := floats(n.inputs[0].Tensor()), floats(n.value), n.value.Dim(1)
	for i := from; i < to; i++ {
		mean, bag := means[i*width:][:width], n.bag(i)
		if len(bag) == 0 {
			clear(mean)
			continue
		}
		copy(mean, table[int(bag[0])*width:])
		for _, id := range bag[1:] {
			vector.Add(mean, mean, table[int(id)*width:])
		}
		divideAmong(mean, bag)
	}
}

func lookUpBackward(t *Tape, n *node) {
	table := n.inputs[0]
	if table.node().sparse {
		return // sendRows collects n.grad
	}
	grad := t.zeros("Backward", table.Tensor().Dims()...)
	if t.err != nil {
		return
	}
	sums, width := floats(grad), grad.Dim(1)
	scatter(n, func(id int32) []float32 { return sums[int(id)*width:][:width] })
	t.addGrad(table, grad)
}

// scatter adds the gradient of each of n's bags to the sums of the rows in it.
func scatter(n *node, sumOf func(id int32) []float32) {
	grads, width := floats(n.grad), n.value.Dim(1)
	for i := range n.value.Dim(0) {
		grad, bag := grads[i*width:][:width], n.bag(i)
		divideAmong(grad, bag)
		for _, id := range bag {
			sum := sumOf(id)
			vector.Add(sum, sum, grad)
		}
	}
}

// bag returns the IDs behind row i of a lookup's result.
func (n *node) bag(i int) []int32 {
	if len(n.splits) == 0 {
		return n.ids[i : i+1]
	}
	return n.ids[n.splits[i]:n.splits[i+1]]
}

func divideAmong(x []float32, bag []int32) {
	if len(bag) > 1 {
		scale(x, 1/float32(len(bag)))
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

// int32s copies values into engine memory, so that the caller may reuse them.
func (t *Tape) int32s(op string, values []int32) (tensor.Tensor, []int32) {
	x, err := t.engine.Empty(tensor.Int32, len(values))
	t.check(op, err)
	data, _ := tensor.Data[int32](x)
	copy(data, values)
	return x, data
}
