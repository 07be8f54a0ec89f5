// Package vector has the loops over entries and along rows: arithmetic, optimisers, activations, losses, norms and bfloat16.
//
// Most are generated. Each has one formula, in gen, from which AVX-512, AVX2, NEON and a Go twin are
// written. They agree on every result but for the sign and payload of a NaN, and the process uses those
// that go with its path in package kernel.
//
// A result may be exactly one of the operands, and may not overlap them otherwise. Rows lie end to end, unless a loop takes strides.
// No row's result depends on another. A float32 sum along a row keeps 16 partial sums, where entry i goes
// to sum i mod 16, and then adds their upper half to their lower half until one is left.
//
// Nothing here starts a thread or checks a user's input. Slices that are too short are a bug in
// the caller, and panic before any assembly runs.
package vector

//go:generate go run ./gen
