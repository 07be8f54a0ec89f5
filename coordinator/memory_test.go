//go:build !race

package coordinator_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/tensor"
)

// Under the race detector, gRPC's pools drop their buffers at random.
func TestTheCoordinatorNeverHoldsTheState(t *testing.T) {
	const size = 96 << 20
	state, err := tensor.Zeros(tensor.Uint8, size)
	require.NoError(t, err)
	large := func(replica.Spec) (replica.Program, error) {
		return replica.Program{State: replica.Tensors{"large": state}, Compute: func(*replica.Context) error { return nil }}, nil
	}
	config := coordinator.Config{Dir: t.TempDir(), Job: store.Job{Program: "large", Replicas: 1}}
	for config.Job.Steps = 1; config.Job.Steps <= 2; config.Job.Steps++ { // the second resumes
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		s := serve(t, config, 1, large)
		runtime.ReadMemStats(&after)
		require.NoError(t, s.err)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(size+size/2), "the worker's snapshot is one copy")
	}
}
