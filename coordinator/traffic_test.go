package coordinator_test

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/runoptions"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/tensor"
)

type countedConn struct {
	net.Conn
	bytes *atomic.Int64
}

func (c countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.bytes.Add(int64(n))
	return n, err
}

func (c countedConn) Write(p []byte) (int, error) {
	c.bytes.Add(int64(len(p)))
	return c.Conn.Write(p)
}

func counting(bytes *atomic.Int64) transport.DialFunc {
	return func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		return countedConn{conn, bytes}, err
	}
}

func TestLargeSumsBypassTheCoordinator(t *testing.T) {
	const size = 1 << 20
	gradient, err := tensor.Zeros(tensor.Float32, size/4)
	require.NoError(t, err)
	summing := func(replica.Spec) (replica.Program, error) {
		return replica.Program{Compute: func(c *replica.Context) error {
			c.Sum("gradient", gradient)
			return nil
		}}, nil
	}
	for _, workers := range []int{1, 2, 4, 8} {
		var viaCoordinator, betweenWorkers atomic.Int64
		// A stall of the machine sends a few steps through the coordinator, so the test looks at those that were all-reduces.
		var allReduces, peerBytes int64
		c, err := coordinator.Open(coordinator.Config{
			Dir: t.TempDir(), Job: store.Job{Program: "sum", Replicas: 8, Steps: 24}, MinWorkers: workers,
			OnEvent: func(e coordinator.Event) {
				if e.Kind != coordinator.Step {
					return
				}
				if sent := betweenWorkers.Swap(0); viaCoordinator.Swap(0) < 1<<10*int64(workers) {
					allReduces, peerBytes = allReduces+1, peerBytes+sent
				}
			},
		})
		require.NoError(t, err)
		ctx := transport.WithDialers(t.Context(), transport.Dialers{Coordinator: counting(&viaCoordinator), Peer: counting(&betweenWorkers)})
		var working sync.WaitGroup
		for range workers {
			working.Go(func() {
				assert.NoError(t, replica.Work(ctx, replica.WorkerConfig{Join: []string{c.Address()}, Threads: 1}, summing))
			})
		}
		_, err = c.Run(runoptions.With(t.Context(), everyWorkerWorks))
		working.Wait()
		require.NoError(t, err)
		require.GreaterOrEqual(t, allReduces, int64(8), "on %d workers", workers)
		each := float64(peerBytes) / float64(allReduces) / float64(workers)
		assert.InDelta(t, 2*size*(workers-1)/workers, each, size/4, "on %d workers", workers)
	}
}
