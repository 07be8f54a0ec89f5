package nn

import (
	"fmt"
	"math"

	"github.com/lockstep/lockstep/internal/compute/vector"
	"github.com/lockstep/lockstep/tensor"
)

// What the two parts of a sparse gradient add to their weight's name.
const idsSuffix, rowsSuffix = "/ids", "/rows"

// A rowIndex gives each row of a table a slot, in the order that they are first
// met. Once it has grown to the table, it costs only what those rows cost.
type rowIndex struct {
	slots []int32 // by row: its slot plus 1, or 0
	ids   []int32 // by slot: its row
}

// reset empties the index, and makes room for a table of that many rows.
func (x *rowIndex) reset(rows int) {
	for _, id := range x.ids {
		x.slots[id] = 0
	}
	x.ids = x.ids[:0]
	if rows > len(x.slots) {
		x.slots = make([]int32, rows)
	}
}

func (x *rowIndex) add(id int32) (slot int, isNew bool) {
	if isNew = x.slots[id] == 0; isNew {
		x.ids = append(x.ids, id)
		x.slots[id] = int32(len(x.ids))
	}
	return int(x.slots[id]) - 1, isNew
}

// sendRows adds up what the lookups in a table have left for it, and sends the
// sink each touched row once.
func (t *Tape) sendRows(table Value) {
	if g, ok := t.sink.(Gradients); ok && g == nil {
		t.fail(errNilGradients)
	}
	eachLookup := func(do func(*lookup)) {
		for i := table.id + 1; i < len(t.nodes); i++ {
			if op, ok := t.nodes[i].op.(*lookup); ok && t.nodes[i].inputs[0] == table && op.grad.Valid() {
				do(op)
			}
		}
	}
	t.touched.reset(table.view().Dim(0))
	eachLookup(func(op *lookup) {
		for _, id := range op.ids {
			t.touched.add(id)
		}
	})
	ids, _ := t.int32s(t.touched.ids)
	rows := t.hold(t.zeros(ids.Len(), table.view().Dim(1))) // for good, in case a sink keeps them
	if t.err != nil || ids.Len() == 0 {
		return
	}
	eachLookup(func(op *lookup) { op.scatter(t, rows, func(id int32) int { return int(t.touched.slots[id] - 1) }) })
	t.sink.Concat(table.node().name+idsSuffix, ids)
	t.sink.Concat(table.node().name+rowsSuffix, rows.Tensor)
	t.markFinal(table.node().name + idsSuffix)
	t.markFinal(table.node().name + rowsSuffix)
}

// A sparseGradient is the rows that all replicas sent for one table, grouped by
// the row of the table.
type sparseGradient struct {
	index       rowIndex
	width       int
	rows        []float32 // as they were sent, in replica order
	first, last []int32   // by slot: positions in rows
	next        []int32   // by position: the next one of the same slot, or 0
	sums        []float32 // by slot; only written for rows that were sent more than once
}

// take finds the table's sparse gradient, if grads has one.
func (g *sparseGradient) take(name string, table tensor.Tensor, grads map[string]tensor.Tensor) error {
	if table.Rank() != 2 {
		return nil
	}
	idTensor, hasIDs := grads[name+idsSuffix]
	rows, hasRows := grads[name+rowsSuffix]
	if !hasIDs && !hasRows {
		return nil
	}
	ids, err := tensor.Data[int32](idTensor.Contiguous())
	if err != nil || len(ids) > math.MaxInt32 || rows.DType() != tensor.Float32 || rows.Rank() != 2 || rows.Dim(0) != len(ids) || rows.Dim(1) != table.Dim(1) {
		return fmt.Errorf("weight %q is %s, but its sparse gradient has IDs %s and rows %s", name, table, idTensor, rows)
	}
	if err := checkIDs(ids, table); err != nil {
		return fmt.Errorf("the sparse gradient of %q: %w", name, err)
	}
	g.index.reset(table.Dim(0))
	g.width, g.rows = table.Dim(1), floats(rows.Contiguous())
	g.first, g.last, g.next = resize(g.first, len(ids)), resize(g.last, len(ids)), resize(g.next, len(ids))
	clear(g.next)
	for position, id := range ids {
		slot, isNew := g.index.add(id)
		if isNew {
			g.first[slot] = int32(position)
		} else {
			g.next[g.last[slot]] = int32(position)
		}
		g.last[slot] = int32(position)
	}
	g.sums = resize(g.sums, g.count()*g.width)
	return nil
}

func (g *sparseGradient) release() {
	g.index.reset(0)
	g.rows = nil
}

// count returns the number of slots.
func (g *sparseGradient) count() int { return len(g.index.ids) }

// offset returns where a slot's row starts in the table.
func (g *sparseGradient) offset(slot int) int { return int(g.index.ids[slot]) * g.width }

// sum returns the sum, in replica order, of what was sent for a slot. Different
// slots may be summed at the same time.
func (g *sparseGradient) sum(slot int) []float32 {
	position := g.first[slot]
	sum := g.rows[int(position)*g.width:][:g.width]
	for position = g.next[position]; position != 0; position = g.next[position] {
		dst := g.sums[slot*g.width:][:g.width]
		vector.Add(dst, sum, g.rows[int(position)*g.width:])
		sum = dst
	}
	return sum
}

// addTo adds g to a dense gradient.
func (g *sparseGradient) addTo(dense []float32) {
	for slot := range g.count() {
		row := dense[g.offset(slot):][:g.width]
		vector.Add(row, row, g.sum(slot))
	}
}
