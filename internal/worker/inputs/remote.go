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
	index int64  // of the block in hand, which serves a run of small reads
	block []byte // nil until there is one
}

func (r *remoteInput) ReadAt(p []byte, offset int64) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for n < len(p) {
		at := offset + int64(n)
		if at >= r.input.Size {
			return n, io.EOF
		}
		if err := r.seek(at / transport.BlockBytes); err != nil {
			return n, fmt.Errorf("fetching %s: %w", r.input.Path, err)
		}
		n += copy(p[n:], r.block[at%transport.BlockBytes:])
	}
	return n, nil
}

func (r *remoteInput) seek(index int64) error {
	if r.block != nil && r.index == index {
		return nil
	}
	key := blockKey{r.input.SHA256, index}
	size := int(min(transport.BlockBytes, r.input.Size-index*transport.BlockBytes))
	block := r.cache.get(key)
	if len(block) != size {
		var err error
		if block, err = r.fetch(key.sha256, index); err != nil {
			return err
		}
		if len(block) != size {
			return fmt.Errorf("block %d has %d bytes in place of %d", index, len(block), size)
		}
		r.cache.put(key, block)
	}
	r.index, r.block = index, block
	return nil
}
