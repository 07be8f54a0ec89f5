//go:build !linux

package weightless

// zeroPages relies on the Go heap, which does not touch memory that is new from the system.
func zeroPages(size int) []byte { return make([]byte, size) }

// releasePages leaves that to the garbage collector.
func releasePages([]byte) {}
