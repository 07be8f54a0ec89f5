package kernel

import "unsafe"

const (
	hugePage = 2 << 20
	// From minHugeBytes on, memory is rounded up to huge pages. They spare the TLB, and
	// spread evenly over the sets of L2.
	minHugeBytes = hugePage / 2
)

// Allocate returns at least n zeros that start on a cache line, for memory that is used many times.
func Allocate[T any](n int) []T {
	size, unit := sizeOf[T](), cacheLine
	if n*size >= minHugeBytes {
		unit = hugePage
	}
	n = ceilDiv(n*size, unit) * unit / size
	fresh := make([]T, n+unit/size)
	skip := int(-uintptr(unsafe.Pointer(&fresh[0]))%uintptr(unit)) / size
	if unit == hugePage {
		adviseHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&fresh[skip])), n*size))
	}
	return fresh[skip : skip+n]
}

// Grow returns n elements of *buffer, which it replaces if that is too short.
func Grow[T any](buffer *[]T, n int) []T {
	if len(*buffer) < n {
		*buffer = Allocate[T](n)
	}
	return (*buffer)[:n]
}
