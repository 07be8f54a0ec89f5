package replica

import (
	"io"
	"log/slog"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/internal/worker"
	"github.com/lockstep/lockstep/store"
)

// A Runner is a worker's program, for tests outside the package, which may import train.
type Runner struct{ *runner }

// NewRunner builds a program, and audits it as a worker would at the start.
func NewRunner(t *testing.T, job store.Job, threadCount int, factory Factory) Runner {
	t.Helper()
	files := map[string]io.ReaderAt{}
	for _, input := range job.Inputs {
		file, err := os.Open(input.Path)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, file.Close()) })
		files[input.Name] = file
	}
	threads, err := newThreads(threadCount)
	require.NoError(t, err)
	t.Cleanup(threads.close)
	r := &runner{job: job, threads: threads, buffers: newBuffers(), logger: slog.New(slog.DiscardHandler)}
	require.NoError(t, r.build(factory, files))
	_, err = r.Audit(0)
	require.NoError(t, err)
	return Runner{r}
}

// ComputeAll computes every replica of the next round.
func (r Runner) ComputeAll(hooks worker.ComputeHooks) (sums Tensors, summaries uint64, err error) {
	partial, err := r.Compute(tree.Root(r.job.Replicas), hooks)
	if err != nil {
		return nil, 0, err
	}
	summaries, err = hashSummaries(partial.Summaries)
	return partial.Tensors, summaries, err
}
