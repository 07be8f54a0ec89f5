//go:build unix

package worker

import (
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestYieldingLetsTheOnlyThreadReadWhatHasArrived(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	p, err := newPoller()
	require.NoError(t, err)
	out, in, err := os.Pipe()
	require.NoError(t, err)
	var running sync.WaitGroup
	var read atomic.Int64
	running.Go(p.serve)
	running.Go(func() {
		for _, err := out.Read(make([]byte, 1)); err == nil; _, err = out.Read(make([]byte, 1)) {
			read.Add(1)
		}
	})
	const messages, tries = 200, 10
	var sent int64
	best := 0
	for range tries { // On a busy machine the system may hold the thread up for most of one try.
		prompt := 0
		for range messages {
			_, err := in.Write(oneByte)
			require.NoError(t, err)
			sent++
			if p.yield(); read.Load() == sent {
				prompt++
			}
		}
		best = max(best, prompt)
	}
	assert.Greater(t, best, messages/2, "the scheduler has its whims, but runtime.Gosched alone lets hardly any through")
	p.close()
	require.NoError(t, in.Close())
	running.Wait()
	require.NoError(t, out.Close())
}
