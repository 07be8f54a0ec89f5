package inputs

import (
	"fmt"
	"io"
	"sync"

	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/store"
)

// remoteInput reads an input that only the coordinator has, block by block.
type remoteInput struct {
	input store.Input
	cache *Cache
	fetch FetchFunc

	mu    sync.Mutex
	index int64  // of the block that was read last
	block []byte // that block, if it is in hand
}

func (r *remoteInput) ReadAt(p []byte, offset int64) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for n < len(p) {
		at := offset + int64(n)
		if at >= r.input.Size {
			return n, io.EOF
		}
		part, err := r.read(at/transport.BlockBytes, int(at%transport.BlockBytes), len(p)-n)
		if err != nil {
			return n, fmt.Errorf("fetching %s: %w", r.input.Path, err)
		}
		n += copy(p[n:], part)
	}
	return n, nil
}

// read returns up to so many bytes of a block. A lone read, as of one random image, takes only its pages from the cache.
// A second in the same block is likely one of a run, and takes the block in hand.
func (r *remoteInput) read(index int64, from, most int) (_ []byte, err error) {
	key, size := blockKey{r.input.SHA256, index}, int(min(transport.BlockBytes, r.input.Size-index*transport.BlockBytes))
	to := min(from+most, size)
	switch {
	case r.index != index:
		r.index, r.block = index, nil
		if part := r.cache.get(key, from, to); part != nil {
			return part, nil
		}
	case r.block == nil:
		r.block = r.cache.get(key, 0, size)
	}
	if r.block == nil {
		if r.block, err = r.fetchBlock(key, size); err != nil {
			return nil, err
		}
	}
	return r.block[from:to], nil
}

func (r *remoteInput) fetchBlock(key blockKey, size int) ([]byte, error) {
	block, err := r.fetch(key.sha256, key.index)
	if err != nil {
		return nil, err
	}
	if len(block) != size {
		return nil, fmt.Errorf("block %d has %d bytes in place of %d", key.index, len(block), size)
	}
	r.cache.put(key, block)
	return block, nil
}
