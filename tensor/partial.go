package tensor

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Unknown stands for a dimension or a rank that is not known.
const Unknown = -1

// Shape is what is known about the dimensions of a tensor. Any of them may be
// [Unknown], and the zero Shape has unknown rank. Shapes compare with ==.
type Shape struct {
	ranked bool
	rank   int
	dims   [MaxRank]int
}

// NewShape returns a shape of known rank. With no dims, that rank is 0.
func NewShape(dims ...int) (Shape, error) { return newShape("NewShape", dims) }

func newShape(op string, dims []int) (Shape, error) {
	least := slices.Clone(dims)
	for i, dim := range dims {
		if dim < Unknown {
			return Shape{}, fmt.Errorf("tensor: %s: shape %s has a negative dimension other than Unknown", op, dimsText(dims))
		}
		if dim == Unknown {
			least[i] = 1
		}
	}
	if _, err := rowMajor(op, Uint8, least); err != nil {
		return Shape{}, err
	}
	s := Shape{ranked: true, rank: len(dims)}
	copy(s.dims[:], dims)
	return s, nil
}

// Shape returns t's dimensions as a Shape. The zero Tensor has unknown rank.
func (t Tensor) Shape() Shape { return Shape{t.Valid(), t.rank, t.dims} }

// Rank returns the number of axes, or [Unknown].
func (s Shape) Rank() int {
	if !s.ranked {
		return Unknown
	}
	return s.rank
}

// Dim returns the length of an axis, or [Unknown] if that is unknown or s has no such axis.
func (s Shape) Dim(axis int) int {
	if axis < 0 {
		axis += s.rank
	}
	if axis < 0 || axis >= s.rank {
		return Unknown
	}
	return s.dims[axis]
}

// Dims returns a copy of the dimensions, or nil if the rank is unknown.
func (s Shape) Dims() []int {
	if !s.ranked {
		return nil
	}
	return s.dims[:s.rank:s.rank]
}

// IsFullyKnown reports whether the rank and every dimension are known.
func (s Shape) IsFullyKnown() bool { return s.ranked && !slices.Contains(s.dims[:], Unknown) }

// String returns text such as "[? 3]", or "[...]" if the rank is unknown.
func (s Shape) String() string {
	if !s.ranked {
		return "[...]"
	}
	return strings.ReplaceAll(dimsText(s.Dims()), "-1", "?")
}

// BroadcastShape returns the shape to which a and b broadcast together. An
// unknown dimension against one above 1 gives that one, and against any other
// stays unknown. Unknown rank gives unknown rank.
func BroadcastShape(a, b Shape) (Shape, error) {
	if !a.ranked || !b.ranked {
		return Shape{}, nil
	}
	dims, ok := jointPartialDims(a, b)
	if !ok {
		return Shape{}, fmt.Errorf("tensor: BroadcastShape: shapes %s and %s do not broadcast", a, b)
	}
	return newShape("BroadcastShape", dims)
}

// IsBroadcastCompatible reports whether a and b have known ranks, and no known
// dimensions that keep them from broadcasting together.
func IsBroadcastCompatible(a, b Shape) bool {
	_, ok := jointPartialDims(a, b)
	return ok && a.ranked && b.ranked
}

func jointPartialDims(a, b Shape) ([]int, bool) {
	if a.rank < b.rank {
		a, b = b, a
	}
	dims := a.Dims()
	for i, dim := range b.Dims() {
		switch joint := &dims[a.rank-b.rank+i]; {
		case *joint == Unknown || dim == Unknown:
			if *joint = max(*joint, dim); *joint <= 1 {
				*joint = Unknown
			}
		case *joint == 1:
			*joint = dim
		case dim != 1 && dim != *joint:
			return nil, false
		}
	}
	return dims, true
}

// ShapeTensor returns dims as a vector of int32, or of int64 if one of them
// needs it. With no dims, it is an int32 vector of length 0.
func ShapeTensor(dims ...int) Tensor {
	if slices.ContainsFunc(dims, func(dim int) bool { return dim < math.MinInt32 || dim > math.MaxInt32 }) {
		return dimsVector[int64](dims)
	}
	return dimsVector[int32](dims)
}

func dimsVector[T int32 | int64](dims []int) Tensor {
	data := make([]T, len(dims))
	for i, dim := range dims {
		data[i] = T(dim)
	}
	vector, _ := FromSlice(data) // any slice is a vector
	return vector
}
