package kernel

import "unsafe"

// A tile is the argument of a micro-kernel, and this is its contract. For every
// entry (i, j) with i < rows and j < cols, in this order:
//
//	x = +0
//	x = fma(a[i, k], b[k, j], x)    for k from 0 to depth-1
//	x = prior[i, j] + x             or +0 + x, if prior is nil
//	x = out[i, j] + x               if accumulate
//	x = x + bias[j]                 if bias is not nil
//	x = +0                          if relu and x < 0
//	out[i, j] = x
//
// It does so count times, at least once, moving each operand on by its step in
// between, and touches no other memory. Rows of b, prior and out are dense.
// prior may be out. The pointers and count are left unspecified.
//
// The generator reads the layout from this file.
type tile struct {
	a, b, prior, out, bias cursor
	aDepthStride           int // bytes from a[i, k] to a[i, k+1]
	rows, cols, depth      int
	count                  int
	accumulate, relu       bool

	// A kernel may prefetch from ahead, moving it on by aheadStride every aheadDepth of k.
	ahead       uintptr
	aheadStride int
	// Only for [thinKernels]: unless it is nil, x starts as start[i, j]. It may be out.
	start cursor

	chains [portableCols]uint64 // room for the Go twin, which would otherwise allocate
}

const aheadDepth = 4

// rest points ahead at memory that is in the cache, as a prefetch from nowhere walks the page tables.
func (t *tile) rest() { t.ahead, t.aheadStride = uintptr(unsafe.Pointer(t)), 0 }

// A cursor is one operand of a tile.
type cursor struct {
	at     unsafe.Pointer
	stride int // bytes from row to row
	step   int // bytes from tile to tile
}

// A microKernel computes tiles of one number of rows, and of a range of columns.
type microKernel func(*tile)
