package train

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

func promisedPoints(result cluster.Result) (points []summary.Point) {
	for _, point := range result.Points {
		if !strings.HasPrefix(point.Tag, "system/") {
			points = append(points, point)
		}
	}
	return points
}

func TestFaultsChangeNeitherWeightsNorSummaries(t *testing.T) {
	// An epoch is five steps and ends on a short batch, after which validation takes a round of its own.
	job := prepare(t, smallJob(t, 59), "batch=10", "epochs=4", "checkpoint_every=1ns")
	calm, err := cluster.Run(t.Context(), cluster.Config{Job: job}, Factory())
	require.NoError(t, err)
	require.Len(t, calm.Scalars("validation/loss"), 4)

	for _, faults := range [][]cluster.Fault{
		{cluster.KillHost(0, 1), cluster.KillHost(0, 5), cluster.KillHost(7, 12)},
		{cluster.KillHostInApply(0, 5), cluster.KillHostInApply(0, 8), cluster.KillHostInApply(0, 20)},
		{cluster.FreezeHost(0, 4, 7), cluster.FreezeJoiner(10, 13)},
		{cluster.RemoveHost(0, 2), cluster.AddWorker(3), cluster.AddWorker(5), cluster.RemoveHost(4, 9)},
		{cluster.KillAllWorkers(5), cluster.KillAllWorkers(13)},
		{cluster.RestartCoordinator(7), cluster.RestartCoordinator(15)},
	} {
		t.Run(fmt.Sprint(faults), func(t *testing.T) {
			t.Parallel()
			got, err := cluster.Run(t.Context(), cluster.Config{Job: job, Workers: 3, Faults: faults}, Factory())
			require.NoError(t, err)
			assert.Equal(t, calm.WeightsSHA256, got.WeightsSHA256)
			assert.Equal(t, calm.Metrics, got.Metrics)
			assert.Equal(t, promisedPoints(calm), promisedPoints(got))
		})
	}
}

// With weights that stay as they are, an epoch's losses add up to the loss over all rows only if each is used once.
func TestEveryRowIsUsedOnceWhileWorkersJoinAndLeave(t *testing.T) {
	const rows, batch = 65, 10
	w := newReference()
	want, _, _ := w.evaluate(standardised(examples(rows), examples(rows)))
	job := prepare(t, smallJob(t, rows), "epochs=1", fmt.Sprint("batch=", batch), "optimizer.lr=0",
		"data.validation_fraction=0", "model.init="+w.save(t, func(map[string]tensor.Tensor) {}))
	result, err := cluster.Run(t.Context(), cluster.Config{Job: job, Workers: 2, Faults: []cluster.Fault{
		cluster.AddWorker(1), cluster.RemoveHost(0, 3), cluster.AddWorker(4), cluster.KillHost(5, 6),
	}}, Factory())
	require.NoError(t, err)

	sum := 0.0
	for step, loss := range result.Scalars("train/loss") {
		sum += loss * float64(min(batch, rows-step*batch))
	}
	assert.InDelta(t, want, sum/rows, 1e-6)
}

func TestALossThatIsNotFiniteNamesTheStepAndTheReplica(t *testing.T) {
	job := prepare(t, smallJob(t, 47), "batch=10", "steps=9", "optimizer.kind=sgd", "optimizer.lr=1e30")
	for _, workers := range []int{1, 3} {
		_, err := cluster.Run(t.Context(), cluster.Config{Job: job, Workers: workers}, Factory())
		require.Error(t, err)
		assert.Regexp(t, `step 2: replica \d: .* is not finite`, err.Error())
	}
}
