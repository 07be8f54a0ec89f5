package matmul

import "slices"

// A span is the positions from from up to, but not including, to.
type span struct{ from, to int }

func (s span) len() int { return s.to - s.from }

// share returns one of so many parts of s. The first parts are the longer, so replica 0 always has work.
func (s span) share(i, parts int) span {
	each, extra := s.len()/parts, s.len()%parts
	return span{s.from + i*each + min(i, extra), s.from + (i+1)*each + min(i+1, extra)}
}

// A box is a span on each axis of an array.
type box []span

func wholeBox(dims []int) box {
	b := make(box, len(dims))
	for axis, dim := range dims {
		b[axis].to = dim
	}
	return b
}

func (b box) dims() []int {
	dims := make([]int, len(b))
	for axis, s := range b {
		dims[axis] = s.len()
	}
	return dims
}

func (b box) len() int { return product(b.dims()) }

func (b box) with(axis int, s span) box {
	b = slices.Clone(b)
	b[axis] = s
	return b
}

// boxesOf returns, in order, the few boxes that make up a span of an array's row-major positions.
func boxesOf(dims []int, s span) (boxes []box) {
	for s.len() > 0 {
		// Take the widest axis at whose boundary s starts, and of which it holds one entry.
		axis, stride := len(dims)-1, 1
		for axis > 0 && s.from%(stride*dims[axis]) == 0 && s.len() >= stride*dims[axis] {
			axis, stride = axis-1, stride*dims[axis]
		}
		b := wholeBox(dims)
		for i, rest := axis, s.from/stride; i >= 0; i, rest = i-1, rest/dims[i] {
			b[i] = span{rest % dims[i], rest%dims[i] + 1}
		}
		b[axis].to = min(dims[axis], b[axis].from+s.len()/stride)
		boxes = append(boxes, b)
		s.from += b[axis].len() * stride
	}
	return boxes
}

func product(dims []int) int {
	n := 1
	for _, dim := range dims {
		n *= dim
	}
	return n
}
