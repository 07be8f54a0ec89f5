package replica

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/internal/worker"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/tensor"
)

func TestAppliedCountsTheReplicasOfACancelledNodeAndNoAudit(t *testing.T) {
	threads, err := newThreads(1)
	require.NoError(t, err)
	defer threads.close()
	r, calls := &runner{job: store.Job{Replicas: 8, Steps: 2}, threads: threads, buffers: newBuffers(), logger: slog.Default()}, 0
	require.NoError(t, r.build(func(Spec) (Program, error) {
		return Program{Compute: func(c *Context) error {
			calls++
			c.Sum("x", tensor.Scalar(1.0))
			return nil
		}}, nil
	}, nil))
	_, err = r.Compute(tree.Range{To: 4}, worker.ComputeHooks{})
	require.NoError(t, err)
	_, err = r.Compute(tree.Range{From: 4, To: 8}, worker.ComputeHooks{Cancelled: func() bool { return calls == 7 }})
	require.ErrorIs(t, err, worker.ErrCancelled)
	audited, err := r.Audit(0)
	require.NoError(t, err)
	assert.Equal(t, 8, audited.Bytes)
	for _, want := range []int{7, 0} {
		applied, _, err := r.Apply(nil)
		require.NoError(t, err)
		assert.Equal(t, want, applied.Replicas)
	}
}
