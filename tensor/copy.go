package tensor

import "github.com/lockstep/lockstep/internal/compute/kernel"

// Copy writes src, broadcast to dst's shape, into dst. Their dtypes must agree.
func Copy(dst, src Tensor) error {
	if err := dst.checkWritable("Copy"); err != nil {
		return err
	}
	src, err := src.operandFor("Copy", &dst)
	if err != nil {
		return err
	}
	copyElements(&dst, &src)
	return nil
}

// copyElements copies bits between tensors of one shape and dtype.
func copyElements(dst, src *Tensor) {
	switch dst.dtype.Size() {
	case 1:
		copyRuns[uint8](dst, src)
	case 2:
		copyRuns[uint16](dst, src)
	case 4:
		if !copyTransposed(dst, src) {
			copyRuns[uint32](dst, src)
		}
	case 8:
		if dst.dtype == Complex64 { // aligned to 4 bytes only
			copyRuns[complex64](dst, src)
		} else {
			copyRuns[uint64](dst, src)
		}
	case 16:
		copyRuns[complex128](dst, src)
	}
}

// copyTransposed copies 4-byte elements by squares, if the two tensors are dense along different ones of their innermost two axes.
func copyTransposed(dst, src *Tensor) bool {
	const minSide = 8
	w, along, across := newWalk(dst, src), 0, 1 // the axes along which dst and src are dense
	if w.step[0] != 1 {
		along, across = across, along
	}
	rows, cols := w.dims[along], w.dims[across]
	if min(rows, cols) < minSide || w.strides[along][0] != 1 || w.strides[across][1] != 1 {
		return false
	}
	to, from := storage[float32](dst), storage[float32](src)
	for w.dims[1] = 1; w.next(); {
		kernel.Transpose(to[w.at[0]:], from[w.at[1]:], rows, cols, w.strides[across][0], w.strides[along][1])
	}
	return true
}

func copyRuns[T Element](dst, src *Tensor) {
	to, from := storage[T](dst), storage[T](src)
	w := newWalk(dst, src)
	for w.next() {
		to, from := to[w.at[0]:], from[w.at[1]:]
		switch {
		case w.step[0] != 1:
			for i := range w.n {
				to[i*w.step[0]] = from[i*w.step[1]]
			}
		case w.step[1] != 1:
			gather(to[:w.n], from, w.step[1])
		default:
			copy(to[:w.n], from)
		}
	}
}
