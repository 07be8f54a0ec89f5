package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
)

func (h history) steps() (steps []int64) {
	for _, e := range h {
		steps = append(steps, e.Step)
	}
	return steps
}

func TestARunIsRestoredFromTheVeryStep(t *testing.T) {
	eachLength(t, func(t *testing.T, length int) {
		for _, workers := range []int{1, 3, 9} {
			// Step 9 has two rounds.
			faults := []cluster.Fault{cluster.RestoreCheckpoint(9), cluster.RestoreCheckpoint(1), cluster.RestoreCheckpoint(10), cluster.RestoreCheckpoint(11)}
			events := survive(t, cluster.Config{Workers: workers, Faults: faults}, length)
			assert.Equal(t, []int64{1, 9, 10, 11}, events.of(coordinator.Resumed).steps())
			assert.Len(t, events.of(coordinator.Step), 12)
			assert.Len(t, events.of(coordinator.WorkerJoined), 5*workers)
		}
	})
}

func TestARestoreStillHappensWhenItsStepLosesAllWorkers(t *testing.T) {
	t.Parallel()
	for _, other := range []cluster.Fault{cluster.KillAllWorkers(5), cluster.RestartCoordinator(5), cluster.KillHost(0, 5), cluster.KillAllWorkers(4)} {
		events := survive(t, cluster.Config{Faults: []cluster.Fault{other, cluster.RestoreCheckpoint(5)}}, short)
		assert.Contains(t, events.of(coordinator.Resumed).steps(), int64(5), other)
	}
}

func TestAStandbyOfARestoredStepStartsWithTheNewCoordinator(t *testing.T) {
	t.Parallel()
	events := survive(t, cluster.Config{Faults: []cluster.Fault{cluster.AddStandby(2), cluster.RestoreCheckpoint(2)}}, short)
	leaders, standbys := events.of(coordinator.Listening), events.of(coordinator.Standby)
	require.Len(t, leaders, 2)
	require.Len(t, standbys, 1)
	assert.Equal(t, leaders[1].Address, standbys[0].Name)
}

// forgetful keeps a momentum outside its State.
func forgetful(replica.Spec) (replica.Program, error) {
	position, momentum := tensor.Scalar(0.0), 0.0
	return replica.Program{
		State:   replica.Tensors{"position": position},
		Compute: func(*replica.Context) error { return nil },
		Apply: func(*replica.Context, replica.Tensors) error {
			momentum = momentum/2 + 1
			return tensor.AddInto(position, position, tensor.Scalar(momentum))
		},
	}, nil
}

func TestARestoreExposesHistoryThatIsLeftOutOfState(t *testing.T) {
	t.Parallel()
	calm, err := cluster.Run(t.Context(), cluster.Config{Steps: 12}, forgetful)
	require.NoError(t, err)
	for _, workers := range []int{1, 3} {
		restored, err := cluster.Run(t.Context(), cluster.Config{Steps: 12, Workers: workers, Faults: []cluster.Fault{cluster.RestoreCheckpoint(9)}}, forgetful)
		require.NoError(t, err)
		assert.NotEqual(t, calm.WeightsSHA256, restored.WeightsSHA256)
	}
}

func TestARestoreAfterTheLastStepIsAnError(t *testing.T) {
	t.Parallel()
	_, err := cluster.Run(t.Context(), cluster.Config{Steps: 3, Faults: []cluster.Fault{cluster.RestoreCheckpoint(3)}}, walk(1))
	assert.ErrorContains(t, err, "never happened: [RestoreCheckpoint(3)]")
}
