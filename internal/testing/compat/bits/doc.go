// Package bits has the tests that hold every public operation of nn, and each built-in model, to the bits that it was released with.
//
// They use the public API alone and make their own inputs, so they can be copied into a release to confirm the lists.
// The lists are internal/testing/compat/testdata/bits-*.txt.
package bits
