package tensor

import "github.com/lockstep/lockstep/internal/compute/kernel"

const (
	// arenaAlignment is a cache line, so that no vector load straddles two.
	arenaAlignment = 64
	// Tensors share chunks, each half as large as all before it, within these bounds. So a
	// small arena stays small, and a large one lies in huge pages and wastes little of them.
	minArenaChunk, maxArenaChunk = 64 << 10, 32 << 20
)

// An arena hands out memory in order and takes it all back at once. Repeating
// the same requests after a reset allocates nothing.
type arena struct {
	chunks [][]byte
	next   int    // the first unused chunk
	used   int    // the bytes of those before it
	free   []byte // what is left of the last of those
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
			a.chunks[a.next] = kernel.Allocate[byte](max(size, minArenaChunk, min(a.used/2, maxArenaChunk)))
		}
		a.free = a.chunks[a.next]
		a.next, a.used = a.next+1, a.used+len(a.free)
	}
	taken := a.free[:n:n]
	a.free = a.free[size:]
	return taken
}

func (a *arena) reset() { a.next, a.used, a.free = 0, 0, nil }
