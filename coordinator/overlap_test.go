package coordinator_test

import (
	"context"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/runoptions"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/tensor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// watchedConn tells of every write.
type watchedConn struct {
	net.Conn
	onWrite func(n int)
}

func (c watchedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.onWrite(n)
	return n, err
}

// Each worker's last replica stops in its backward pass, under the top layer, until that
// layer's gradient has been scattered and gathered. So the step ends only if the two overlap.
func TestAGradientIsReducedWhileTheBackwardPassGoesOn(t *testing.T) {
	const replicas, width = 8, 512
	for _, c := range []struct{ workers, threads int }{{2, 1}, {4, 1}, {8, 1}, {2, 2}} {
		var sent atomic.Int64
		reduced := make(chan struct{})
		markReduced := sync.OnceFunc(func() { close(reduced) })
		ctx := transport.WithDialers(t.Context(), transport.Dialers{Peer: func(ctx context.Context, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			return watchedConn{conn, func(n int) {
				if sent.Add(int64(n)) >= int64(2*(c.workers-1)*4*width*width) {
					markReduced()
				}
			}}, err
		}})
		program := func(replica.Spec) (replica.Program, error) {
			top, err := tensor.Zeros(tensor.Float32, width, width)
			bottom := top.Clone()
			compute := func(call *replica.Context) error {
				tape := nn.NewTape(call.Engine)
				hidden := tape.Apply(nn.Op{
					Name:    "gate",
					Forward: func(_ *tensor.Engine, in []tensor.Tensor) (tensor.Tensor, error) { return in[0], nil },
					Backward: func(_ *tensor.Engine, _ []tensor.Tensor, _, grad tensor.Tensor) ([]tensor.Tensor, error) {
						if (call.ID+1)%(replicas/c.workers) == 0 {
							<-reduced
						}
						return []tensor.Tensor{grad}, nil
					},
				}, tape.Param("bottom", bottom))
				return tape.Backward(tape.Sum(tape.Linear(hidden, tape.Param("top", top), nn.Value{})), call)
			}
			fork := func() func(*replica.Context) error { return compute }
			return replica.Program{State: replica.Tensors{"top": top, "bottom": bottom}, Compute: compute, Fork: fork}, err
		}
		leader, err := coordinator.Open(coordinator.Config{
			Dir: t.TempDir(), Job: store.Job{Program: "overlap", Replicas: replicas, Steps: 1, SkipAudit: true}, MinWorkers: c.workers,
			OnEvent: func(e coordinator.Event) {
				if e.Kind == coordinator.Waiting && strings.Contains(e.Reason, "replica") {
					assert.Fail(t, "nothing overlaps", "%+v: only %d bytes were sent", c, sent.Load())
					markReduced()
				}
			},
		})
		require.NoError(t, err)
		var working sync.WaitGroup
		for range c.workers {
			working.Go(func() {
				assert.NoError(t, replica.Work(ctx, replica.WorkerConfig{Join: []string{leader.Address()}, Threads: c.threads}, program))
			})
		}
		_, err = leader.Run(runoptions.With(t.Context(), everyWorkerWorks))
		working.Wait()
		require.NoError(t, err)
	}
}
