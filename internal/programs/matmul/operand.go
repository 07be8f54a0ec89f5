package matmul

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

// An operand reads the parts of one input that boxes of the products need. It
// keeps the last, so what the replicas share is read once for a worker.
type operand struct {
	array
	file *tensorio.NPYReader
	work tensor.DType
	// follows holds, for each axis of the file, the axis of the products that
	// selects from it, or -1 if all of it is needed: along k, or where it is broadcast.
	follows []int
	// divisible is how many leading axes of the products may be divided to make its part smaller.
	divisible int
	// shared is set for one matrix that is used again and again, and so is held whole.
	shared bool

	held     tensor.Tensor
	heldPart box
}

// align matches the file's axes to those of the products, of which own is the operand's rows or columns.
func (o *operand) align(p *plan, own int, ownComesFirst bool) {
	o.work = p.workDType()
	for axis, dim := range o.batch() {
		if o.follows = append(o.follows, axis+len(p.batch)-len(o.batch())); dim == 1 {
			o.follows[axis] = -1
		}
	}
	if ownComesFirst {
		o.follows = append(o.follows, own, -1)
	} else {
		o.follows = append(o.follows, -1, own)
	}
}

// part returns the box of the file that a box of the products needs.
func (o *operand) part(products box) box {
	part := wholeBox(o.dims)
	for axis, followed := range o.follows {
		if followed >= 0 {
			part[axis] = products[followed]
		}
	}
	return part
}

// axisToDivide finds the outermost axis that makes the part smaller, if that is over limit bytes.
func (o *operand) axisToDivide(products box, limit int) (int, bool) {
	if o.shared || o.part(products).len()*o.work.Size() <= limit {
		return 0, false
	}
	for axis, s := range products[:o.divisible] {
		if s.len() > 1 && slices.Contains(o.follows, axis) {
			return axis, true
		}
	}
	return 0, false
}

// read returns the part for a box of the products, which is valid until the next call.
func (o *operand) read(products box) (t tensor.Tensor, err error) {
	part := o.part(products)
	load := part
	if o.shared {
		load = wholeBox(o.dims)
	}
	if !slices.Equal(load, o.heldPart) {
		if err := o.load(load); err != nil {
			return tensor.Tensor{}, fmt.Errorf("%s: %w", o.name, err)
		}
	}
	t = o.held
	for axis := 0; axis < len(part) && err == nil; axis++ {
		t, err = t.Slice(axis, part[axis].from-load[axis].from, part[axis].to-load[axis].from)
	}
	return t, err
}

func (o *operand) load(part box) error {
	o.held, o.heldPart = tensor.Tensor{}, nil // so that the old part can be collected first
	from, to := make([]int, len(part)), make([]int, len(part))
	for axis, s := range part {
		from[axis], to[axis] = s.from, s.to
	}
	t, err := o.file.Part(from, to)
	if err == nil && o.work != o.dtype {
		t, err = tensor.Cast(t, o.work)
	}
	if err == nil {
		o.held, o.heldPart = t, part
	}
	return err
}
