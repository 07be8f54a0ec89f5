// Package bits_test holds every public operation of nn, and each built-in model, to the bits that it was released with.
//
// It uses the public API alone and makes its own inputs, so it can be copied into a release to confirm the lists.
// The lists are internal/compat/testdata/bits-*.txt.
package bits_test
