package tensor

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
)

// rowMajor checks a dtype and a shape, and returns a contiguous tensor that
// still lacks its data.
func rowMajor(op string, d DType, dims []int) (Tensor, error) {
	if !d.Valid() {
		return Tensor{}, fmt.Errorf("tensor: %s: invalid dtype %d", op, uint8(d))
	}
	if len(dims) > MaxRank {
		return Tensor{}, fmt.Errorf("tensor: %s: rank %d is above the limit of %d", op, len(dims), MaxRank)
	}
	t := Tensor{dtype: d, rank: len(dims)}
	stride, size := 1, uint64(d.Size())
	for axis := len(dims) - 1; axis >= 0; axis-- {
		if dims[axis] < 0 {
			return Tensor{}, fmt.Errorf("tensor: %s: shape %s has a negative dimension", op, dimsText(dims))
		}
		t.dims[axis], t.strides[axis] = dims[axis], stride
		// An empty axis counts as 1, so that no product of dimensions can overflow later.
		dim := max(dims[axis], 1)
		var carry uint64
		if carry, size = bits.Mul64(size, uint64(dim)); carry != 0 || size > math.MaxInt {
			return Tensor{}, fmt.Errorf("tensor: %s: shape %s is %w: its size overflows", op, dimsText(dims), ErrTooLarge)
		}
		stride *= dim
	}
	return t, nil
}

// BroadcastDims returns the shape to which shapes a and b broadcast together.
func BroadcastDims(a, b []int) ([]int, error) {
	for _, dims := range [...][]int{a, b} {
		if _, err := rowMajor("BroadcastDims", Uint8, dims); err != nil {
			return nil, err
		}
	}
	dims, rank, ok := jointDims(a, b)
	if !ok {
		return nil, errNoBroadcast("BroadcastDims", a, b)
	}
	if _, err := rowMajor("BroadcastDims", Uint8, dims[:rank]); err != nil {
		return nil, err
	}
	return dims[:rank:rank], nil
}

// jointDims applies NumPy's broadcasting rule to two valid shapes.
func jointDims(a, b []int) (dims [MaxRank]int, rank int, ok bool) {
	if len(a) < len(b) {
		a, b = b, a
	}
	rank = copy(dims[:], a)
	for i, dim := range b {
		switch joint := &dims[rank-len(b)+i]; {
		case *joint == 1:
			*joint = dim
		case dim != 1 && dim != *joint:
			return dims, rank, false
		}
	}
	return dims, rank, true
}

func errNoBroadcast(op string, a, b []int) error {
	return fmt.Errorf("tensor: %s: shapes %s and %s do not broadcast", op, dimsText(a), dimsText(b))
}

// resolveAxis counts a negative axis from the end, and reports whether t has it.
func (t *Tensor) resolveAxis(axis int) (int, bool) {
	if axis < 0 {
		axis += t.rank
	}
	return axis, 0 <= axis && axis < t.rank
}

// dimsText formats dims as "[2 3]". Handing them to fmt would move every
// caller's dims to the heap, error or not.
func dimsText(dims []int) string {
	text := []byte{'['}
	for i, dim := range dims {
		if i > 0 {
			text = append(text, ' ')
		}
		text = strconv.AppendInt(text, int64(dim), 10)
	}
	return string(append(text, ']'))
}

func (t *Tensor) shapeText() string { return dimsText(t.dims[:t.rank]) }

// typeText formats t's dtype and shape as "float32[2 3]".
func (t *Tensor) typeText() string { return t.dtype.String() + t.shapeText() }
