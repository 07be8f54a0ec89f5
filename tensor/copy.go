package tensor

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
		copyRuns[uint32](dst, src)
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
