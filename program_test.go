package lockstep_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/tensor"
)

type scheduleKeys struct{ Rate float64 }

// scheduled adds up a rate that falls to 0 over the run.
var scheduled = lockstep.NewProgram("scheduled", scheduleKeys{Rate: 1}, func(spec replica.Spec, keys scheduleKeys) (replica.Program, error) {
	sum := tensor.Scalar(0.0)
	return replica.Program{
		State:   replica.Tensors{"sum": sum},
		Compute: func(*replica.Context) error { return nil },
		Apply: func(c *replica.Context, _ replica.Tensors) error {
			return tensor.AddInto(sum, sum, tensor.Scalar(keys.Rate*float64(spec.Steps-c.Step)/float64(spec.Steps)))
		},
	}, nil
})

func TestAProgramMayDeclareAFixedLength(t *testing.T) {
	dir, fixed := t.TempDir(), scheduled.WithFixedLength()
	run := func(program lockstep.Program, steps int) error {
		job, err := program.ParseJob(fmt.Sprintf("steps = %d\n[scheduled]", steps), nil)
		require.NoError(t, err)
		_, err = cluster.Run(t.Context(), cluster.Config{Job: job, Dir: dir}, program.Factory())
		return err
	}
	require.NoError(t, run(scheduled, 3))
	require.NoError(t, run(scheduled, 4), "without the declaration a run may grow")
	for range 2 { // before and after the run has stored the declaration
		for _, steps := range []int{2, 5} {
			var changed *store.JobChangedError
			require.ErrorAs(t, run(fixed, steps), &changed)
			assert.Equal(t, []string{fmt.Sprint("steps: 4, now ", steps)}, changed.Differences)
		}
		require.NoError(t, run(fixed, 4), "a run from before the declaration still opens")
	}
	assert.ErrorContains(t, run(scheduled, 5), "fixed length: true, now false")
}
