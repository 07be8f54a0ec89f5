package tensor

import "math"

// A folder holds the loops of the reductions for one dtype. Each dst is a
// result, spread over t's shape.
type folder struct {
	sum        func(dst, t Tensor)
	extreme    func(dst, t Tensor, largest bool)
	argExtreme func(indices []int64, t Tensor, axis int, largest bool)
}

var folders = [...]folder{
	Float32: folderOf[float32](), Float64: folderOf[float64](),
	Int8: folderOf[int8](), Int16: folderOf[int16](), Int32: folderOf[int32](), Int64: folderOf[int64](),
	Uint8: folderOf[uint8](), Uint16: folderOf[uint16](), Uint32: folderOf[uint32](), Uint64: folderOf[uint64](),
	Bool: folderOf[uint8](),
}

func folderOf[T ordered]() folder { return folder{sumRuns[T, T], extremeRuns[T], argExtremeRuns[T]} }

// foldRuns hands fold each run of t, with the run of dst that it goes into.
// That one's step is 0 if the run lies along a reduced axis.
func foldRuns[To, From Element](dst, t Tensor, fold func(to []To, from []From, n, toStep, fromStep int)) {
	to, from := storage[To](&dst), storage[From](&t)
	w := newWalk(&dst, &t)
	for w.next() {
		fold(to[w.at[0]:], from[w.at[1]:], w.n, w.step[0], w.step[1])
	}
}

func sumRuns[To, From ordered](dst, t Tensor) {
	foldRuns(dst, t, func(to []To, from []From, n, toStep, fromStep int) {
		if toStep != 0 {
			for i := range n {
				to[i*toStep] += To(from[i*fromStep])
			}
			return
		}
		sum := to[0]
		for i := range n {
			sum += To(from[i*fromStep])
		}
		to[0] = sum
	})
}

// addCompensated keeps a sum in each real part, and what its roundings lost
// (Knuth's two-sum) in the imaginary part.
func addCompensated(to []complex128, from []float64, n, toStep, fromStep int) {
	add := func(pair complex128, v float64) complex128 {
		sum := real(pair) + v
		taken := sum - real(pair)
		return complex(sum, imag(pair)+((real(pair)-(sum-taken))+(v-taken)))
	}
	if toStep != 0 {
		for i := range n {
			to[i*toStep] = add(to[i*toStep], from[i*fromStep])
		}
		return
	}
	pair := to[0]
	for i := range n {
		pair = add(pair, from[i*fromStep])
	}
	to[0] = pair
}

func extremeRuns[T ordered](dst, t Tensor, largest bool) {
	foldRuns(dst, t, func(to []T, from []T, n, toStep, fromStep int) {
		// Most entries lose a plain comparison, which is quicker than the rules for NaN and -0.
		for i := range n {
			switch v, best := from[i*fromStep], &to[i*toStep]; {
			case largest && v < *best, !largest && v > *best:
			case largest:
				*best = max(*best, v)
			default:
				*best = min(*best, v)
			}
		}
	})
}

func argExtremeRuns[T ordered](indices []int64, t Tensor, axis int, largest bool) {
	data, n, stride := storage[T](&t), t.dims[axis], t.strides[axis]
	t.dims[axis] = 1
	w := newWalk(&t)
	for w.next() {
		for i := range w.n {
			line := data[w.at[0]+i*w.step[0]:]
			best, at := line[0], 0
			for j := 1; j < n && !math.IsNaN(float64(best)); j++ {
				if v := line[j*stride]; math.IsNaN(float64(v)) || largest && v > best || !largest && v < best {
					best, at = v, j
				}
			}
			indices[i] = int64(at)
		}
		indices = indices[w.n:]
	}
}
