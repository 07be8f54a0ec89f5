package replica

import (
	"fmt"
	"io"
	"sync"

	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/store"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// remoteInput reads an input that only the coordinator has, block by block.
type remoteInput struct {
	input store.Input
	cache *blockCache
	fetch func(*pb.FetchRequest) ([]byte, error)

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
		if err := r.seek(at / wire.BlockBytes); err != nil {
			return n, fmt.Errorf("fetching %s: %w", r.input.Path, err)
		}
		n += copy(p[n:], r.block[at%wire.BlockBytes:])
	}
	return n, nil
}

func (r *remoteInput) seek(index int64) error {
	if r.block != nil && r.index == index {
		return nil
	}
	key := blockKey{r.input.SHA256, index}
	size := int(min(wire.BlockBytes, r.input.Size-index*wire.BlockBytes))
	block := r.cache.get(key)
	if len(block) != size {
		var err error
		if block, err = r.fetch(&pb.FetchRequest{Sha256: key.sha256, Block: index}); err != nil {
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

// fetch ends the session where the network fails, so that the program's error is not taken for its own.
func (w *worker) fetch(request *pb.FetchRequest) ([]byte, error) {
	s := w.current.Load()
	block, err := pb.NewCoordinatorClient(s.conn).Fetch(s.ctx, request)
	switch answer := status.Convert(err); answer.Code() {
	case codes.OK:
		return block.GetData(), nil
	case codes.NotFound, codes.DataLoss:
		return nil, fmt.Errorf("the coordinator says: %s", answer.Message())
	default:
		s.cancel(err)
		return nil, err
	}
}
