// Package tensor holds n-dimensional arrays and arithmetic on them that gives
// the same bits on every CPU.
//
// A [Tensor] is a small value: a dtype, dimensions, strides and a reference to
// its elements. Pass it by value. The zero Tensor means "none", and an
// operation on it is an error.
//
// # Ownership and aliasing
//
// Copying a Tensor copies the reference, never the elements. [FromSlice],
// [FromBytes], [Data] and [Tensor.Bytes] share memory with the caller, and the
// views ([Tensor.Reshape], [Tensor.Slice], [Tensor.Permute], [Tensor.Transpose],
// [Tensor.ExpandDims], [Tensor.BroadcastTo], [Real]) share it with their source:
// a write through one shows in all. [Tensor.Clone], [Cast], [ToSlice], [Concat],
// arithmetic and reductions always return new memory. What an [Engine] returns
// is the engine's memory, valid until its next Reset.
//
// A function that takes a dst writes there and nowhere else. A broadcast view
// cannot be a dst, because several of its entries are one element. In [Copy]
// and the elementwise functions dst may be one of the operands, at no cost; an
// operand that overlaps dst in any other way is copied first, so the result is
// always that of reading before writing. In a matrix product, overlap is an
// error.
//
// Any number of goroutines may read a tensor that none is writing.
//
// # Broadcasting and dtypes
//
// Shapes broadcast as in NumPy: they are aligned at their last axes, and a
// dimension that is 1 or missing stretches to match. Dtypes never promote:
// operands must agree, and [Cast] converts. Integers wrap. 16-bit floats are
// computed in a wider float and rounded once. A [Shape] describes tensors of
// which some dimensions, or the rank, are not known yet.
//
// # Your own loops
//
// The functions of package math differ between CPUs, and Go may fuse x*y + z.
// Package [github.com/lockstep/lockstep/tensor/portable] says what to
// write in their place.
//
// # NaN
//
// Whether a result is NaN is the same on every CPU, but the sign and payload
// of a NaN that arithmetic produces are not. [Cast] gives every NaN one bit
// pattern, even when the dtype stays the same.
package tensor
