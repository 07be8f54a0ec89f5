package tensor_test

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/tensor"
	"github.com/stretchr/testify/require"
)

func TestAGuestThreadChangesNoBit(t *testing.T) {
	alone, err := tensor.NewEngine(1)
	require.NoError(t, err)
	helped, err := tensor.NewEngine(1)
	require.NoError(t, err)
	var over atomic.Bool
	var guest sync.WaitGroup
	defer guest.Wait()
	defer pool.OfEngine(helped).WakeGuest()
	defer over.Store(true)
	guest.Go(func() { pool.OfEngine(helped).Help(over.Load) })
	random := rand.New(rand.NewPCG(1, 2))
	uniform := func(dims ...int) tensor.Tensor {
		x, err := tensor.Uniform(random, tensor.Float32, dims...)
		require.NoError(t, err)
		return x
	}
	// The first two read their weights in place, and the others pack them.
	for _, size := range [][3]int{{64, 784, 512}, {32, 300, 1001}, {512, 64, 784}, {7, 500, 333}} {
		x, w, bias := uniform(size[0], size[1]), uniform(size[2], size[1]), uniform(size[2])
		want, err := alone.Linear(x, w, bias, true)
		require.NoError(t, err)
		for range 5 {
			for pool.OfEngine(helped).Available() == 1 {
				runtime.Gosched()
			}
			got, err := helped.Linear(x, w, bias, true)
			require.NoError(t, err)
			require.True(t, bytes.Equal(want.Bytes(), got.Bytes()), "%v", size)
		}
	}
}
