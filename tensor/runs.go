package tensor

import (
	"sync"
	"unsafe"
)

// stagingBytes keeps the three buffers of a staging within the first-level cache.
const stagingBytes = 4096

// A staging holds dense copies of pieces of strided runs. They are pooled
// because whatever is passed to a function value escapes to the heap.
type staging [maxOperands][stagingBytes / 8]uint64

var stagings = sync.Pool{New: func() any { return new(staging) }}

func stagingBuffer[T Element](s *staging, operand int) []T {
	var element T
	return unsafe.Slice((*T)(unsafe.Pointer(&s[operand])), stagingBytes/unsafe.Sizeof(element))
}

// binaryRuns feeds loop the runs of three tensors of one shape, as dense
// slices. It reports false if there is no loop.
func binaryRuns[T Element](loop func(dst, a, b []T), dst, a, b *Tensor) bool {
	if loop == nil {
		return false
	}
	out, x, y := storage[T](dst), storage[T](a), storage[T](b)
	w := newWalk(dst, a, b)
	if w.step == [maxOperands]int{1, 1, 1} {
		for w.next() {
			loop(out[w.at[0]:][:w.n], x[w.at[1]:][:w.n], y[w.at[2]:][:w.n])
		}
		return true
	}
	s := stagings.Get().(*staging)
	defer stagings.Put(s)
	outBuffer, xBuffer, yBuffer := stagingBuffer[T](s, 0), stagingBuffer[T](s, 1), stagingBuffer[T](s, 2)
	for w.next() {
		for i := 0; i < w.n; i += len(outBuffer) {
			n := min(len(outBuffer), w.n-i)
			xs := densePiece(xBuffer[:n], x[w.at[1]+i*w.step[1]:], w.step[1])
			ys := densePiece(yBuffer[:n], y[w.at[2]+i*w.step[2]:], w.step[2])
			to := out[w.at[0]+i*w.step[0]:]
			if w.step[0] == 1 {
				loop(to[:n], xs, ys)
				continue
			}
			loop(outBuffer[:n], xs, ys)
			for j, v := range outBuffer[:n] {
				to[j*w.step[0]] = v
			}
		}
	}
	return true
}

// densePiece returns the first len(buffer) elements of a run, copied into
// buffer unless they are dense already.
func densePiece[T Element](buffer, run []T, step int) []T {
	if step == 1 {
		return run[:len(buffer)]
	}
	gather(buffer, run, step)
	return buffer
}

// gather fills dst from a run with any step.
func gather[T Element](dst, run []T, step int) {
	const repaysCopy = 16 // elements
	n := len(dst)
	if step == 0 {
		n = min(n, repaysCopy)
	}
	for i := range n {
		dst[i] = run[i*step]
	}
	for n < len(dst) {
		n += copy(dst[n:], dst[:n])
	}
}

type halfFloat interface {
	F16 | BF16
	Float32() float32
}

// halfRuns is binaryRuns for 16-bit floats, by way of float32.
func halfRuns[T halfFloat](loop func(dst, a, b []float32), round func(float32) T, dst, a, b *Tensor) bool {
	if loop == nil {
		return false
	}
	s := stagings.Get().(*staging)
	defer stagings.Put(s)
	out, x, y := storage[T](dst), storage[T](a), storage[T](b)
	xs, ys := stagingBuffer[float32](s, 0), stagingBuffer[float32](s, 1)
	w := newWalk(dst, a, b)
	for w.next() {
		for i := 0; i < w.n; i += len(xs) {
			n := min(len(xs), w.n-i)
			for j := range n {
				xs[j] = x[w.at[1]+(i+j)*w.step[1]].Float32()
				ys[j] = y[w.at[2]+(i+j)*w.step[2]].Float32()
			}
			loop(xs[:n], xs[:n], ys[:n])
			for j, v := range xs[:n] {
				out[w.at[0]+(i+j)*w.step[0]] = round(v)
			}
		}
	}
	return true
}
