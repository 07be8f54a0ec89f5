// Package kernel holds the inner loops of matrix products, and a few that scan
// or convert an array: vector assembly, and portable Go twins that give the same bits.
//
// A path is one set of these loops. The process uses the widest that the CPU
// has, or the one that LOCKSTEP_KERNEL names. Paths agree on every result but
// for the sign and payload of a NaN.
//
// Matrix products share one driver, [Gemm], and micro-kernels for float32, float64
// and int32. 16-bit floats and complex numbers become products of those as they are
// packed. Only sparse products and thin products, such as a matrix times a vector, have
// kernels of their own.
//
// Nothing here starts a thread or checks a user's input. Slices that are too
// short are a bug in the caller, and panic before any assembly runs.
package kernel

//go:generate go -C gen run . -out kernels_amd64.s -stubs kernels_amd64.go -pkg kernel

// ArithmeticVersion is raised whenever the bits of any result change.
const ArithmeticVersion = 1
