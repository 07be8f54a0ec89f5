package tensor

import "github.com/lockstep/lockstep/internal/compute/kernel"

const (
	// arenaAlignment is a cache line, so that no vector load straddles two.
	arenaAlignment = 64
	// arenaChunkBytes is the least that is allocated at once, for small tensors to share.
	arenaChunkBytes = 64 << 10
)

// An arena hands out memory in order and takes it all back at once. Repeating
// the same requests after a reset allocates nothing.
type arena struct {
	chunks [][]byte
	next   int    // the first unused chunk
	free   []byte // what is left of the one before it
}

func (a *arena) take(n int) []byte {
	if n == 0 {
		return nil
	}
	size := ceilDiv(n, arenaAlignment) * arenaAlignment
	if size > len(a.free) {
		if a.next == len(a.chunks) {
			a.chunks = append(a.chunks, nil)
		}
		if size > len(a.chunks[a.next]) {
			a.chunks[a.next] = kernel.Allocate[byte](max(size, arenaChunkBytes))
		}
		a.free = a.chunks[a.next]
		a.next++
	}
	taken := a.free[:n:n]
	a.free = a.free[size:]
	return taken
}

func (a *arena) reset() { a.next, a.free = 0, nil }
