package cluster_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/tensor"
)

// A vector of one length goes through the coordinator, and of the other by an all-reduce.
const (
	short = 10
	long  = 60_000
)

// history is a run's events.
type history []coordinator.Event

func (h *history) add(e coordinator.Event) { *h = append(*h, e) }

func (h history) of(kind coordinator.EventKind) history {
	return slices.DeleteFunc(slices.Clone(h), func(e coordinator.Event) bool { return e.Kind != kind })
}

// survive runs 12 steps of 7 replicas, and checks that they end as if nothing had happened.
func survive(t *testing.T, config cluster.Config, length int) history {
	t.Helper()
	var events history
	config.Replicas, config.Steps, config.OnEvent = 7, 12, events.add
	result, err := cluster.Run(t.Context(), config, walk(length))
	require.NoError(t, err, "%d workers, %v", config.Workers, config.Faults)
	assertCalm(t, config, walk(length), result)
	return events
}

// eachLength runs a test for small and for large sums.
func eachLength(t *testing.T, test func(t *testing.T, length int)) {
	t.Helper()
	t.Parallel()
	for _, length := range []int{short, long} {
		t.Run(fmt.Sprint(length), func(t *testing.T) {
			t.Parallel()
			test(t, length)
		})
	}
}

func TestAKilledWorkerCostsNoStepAndComesBackUnderItsName(t *testing.T) {
	eachLength(t, func(t *testing.T, length int) {
		for _, fault := range []cluster.Fault{
			cluster.KillHost(0, 1), cluster.KillHost(0, 3), cluster.KillHost(4, 5), cluster.KillHostInApply(0, 4), cluster.KillHostInApply(6, 6),
		} {
			events := survive(t, cluster.Config{Workers: 3, Faults: []cluster.Fault{fault}}, length)
			assert.Len(t, events.of(coordinator.Step), 12, fault)
			require.Len(t, events.of(coordinator.WorkerLeft), 1, fault)
			assert.Equal(t, events.of(coordinator.WorkerLeft)[0].Name, events.of(coordinator.WorkerJoined)[3].Name)
		}
	})
}

func TestAWorkerMayDieInTheLastStep(t *testing.T) {
	eachLength(t, func(t *testing.T, length int) {
		for _, workers := range []int{1, 2} {
			for _, fault := range []cluster.Fault{cluster.KillHost(0, 12), cluster.KillHostInApply(0, 12), cluster.KillAllWorkers(12)} {
				survive(t, cluster.Config{Workers: workers, Faults: []cluster.Fault{fault}}, length)
			}
		}
	})
}

func TestAFrozenWorkerIsWorkedAroundAndCatchesUp(t *testing.T) {
	eachLength(t, func(t *testing.T, length int) {
		// Both must hold the state by then, or one's leaving could cause a rollback.
		events := survive(t, cluster.Config{Workers: 2, Faults: []cluster.Fault{cluster.FreezeHost(0, 2, 5), cluster.RemoveHost(6, 10)}}, length)
		assert.Equal(t, 1, events.of(coordinator.Step)[3].Workers)
		assert.Len(t, events.of(coordinator.WorkerLeft), 1)
		assert.Empty(t, events.of(coordinator.Resumed))
	})
}

func TestALoneFrozenWorkerIsGivenUpAndFindsItsWayBack(t *testing.T) {
	t.Parallel()
	events := survive(t, cluster.Config{Faults: []cluster.Fault{cluster.FreezeHost(3, 5, 6)}}, long)
	assert.Contains(t, events.of(coordinator.WorkerLeft)[0].Reason, "no heartbeat")
	assert.Len(t, events.of(coordinator.Resumed), 1)
}

func TestAJoinerThatFreezesInItsCopyHoldsNothingUp(t *testing.T) {
	eachLength(t, func(t *testing.T, length int) {
		events := survive(t, cluster.Config{Faults: []cluster.Fault{cluster.FreezeJoiner(2, 8)}}, length)
		assert.Len(t, events.of(coordinator.Step), 12)
		assert.Len(t, events.of(coordinator.WorkerJoined), 2)
		assert.Empty(t, events.of(coordinator.WorkerLeft))
	})
}

func TestAJoinerTakesOverTheRun(t *testing.T) {
	eachLength(t, func(t *testing.T, length int) {
		events := survive(t, cluster.Config{Faults: []cluster.Fault{cluster.AddWorker(1), cluster.RemoveHost(0, 9)}}, length)
		assert.Len(t, events.of(coordinator.WorkerJoined), 2)
		assert.Empty(t, events.of(coordinator.Resumed))
	})
}

func TestWhenAllWorkersDieTheRunReturnsToItsCheckpoint(t *testing.T) {
	eachLength(t, func(t *testing.T, length int) {
		for _, every := range []time.Duration{time.Nanosecond, time.Hour} {
			events := survive(t, cluster.Config{Workers: 3, Job: store.Job{CheckpointEvery: every}, Faults: []cluster.Fault{cluster.KillAllWorkers(8)}}, length)
			require.Len(t, events.of(coordinator.Resumed), 1)
			from := events.of(coordinator.Resumed)[0].Step
			assert.Equal(t, every == time.Hour, from == 0)
			assert.GreaterOrEqual(t, len(events.of(coordinator.Step)), 12+8-int(from))
		}
	})
}

func TestWorkersFindACoordinatorThatRestartsOnAnotherPort(t *testing.T) {
	eachLength(t, func(t *testing.T, length int) {
		events := survive(t, cluster.Config{
			Workers: 3, Job: store.Job{CheckpointEvery: time.Nanosecond}, Faults: []cluster.Fault{cluster.RestartCoordinator(1), cluster.RestartCoordinator(7)},
		}, length)
		assert.Len(t, events.of(coordinator.Listening), 3)
		assert.Len(t, events.of(coordinator.Resumed), 2)
	})
}

func TestWorkersThatCannotReachEachOtherGoThroughTheCoordinator(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))
	events := survive(t, cluster.Config{Workers: 3, Logger: logger, Faults: []cluster.Fault{cluster.SeparateWorkers(1)}}, long)
	assert.Len(t, events.of(coordinator.Step), 12)
	assert.Empty(t, events.of(coordinator.WorkerLeft))
	assert.Regexp(t, `all-reduce keeps failing.*cannot reach 127\.0\.0\.1:\d+`, log.String())
}

func TestRandomFaultsChangeNothing(t *testing.T) {
	eachLength(t, func(t *testing.T, length int) {
		for seed := range uint64(12) {
			random := rand.New(rand.NewPCG(seed, uint64(length)))
			config := cluster.Config{Workers: 1 + random.IntN(9), Seed: seed, Job: store.Job{CheckpointEvery: time.Duration(random.IntN(2))}}
			for range 4 {
				id, step := random.IntN(7), 1+random.Int64N(12)
				config.Faults = append(config.Faults, []cluster.Fault{
					cluster.KillHost(id, step), cluster.KillHostInApply(id, step), cluster.RemoveHost(id, step),
					cluster.AddWorker(step), cluster.KillAllWorkers(step), cluster.RestartCoordinator(step), cluster.SeparateWorkers(step),
					cluster.RestoreCheckpoint(min(step, 11)),
				}[random.IntN(8)])
			}
			survive(t, config, length)
		}
	})
}

func TestOutputsArriveOnceWhateverFails(t *testing.T) {
	t.Parallel()
	var got, want []int64
	_, err := cluster.Run(t.Context(), cluster.Config{
		Workers: 3, Replicas: 5, Steps: 6,
		Faults: []cluster.Fault{cluster.KillHost(1, 2), cluster.KillAllWorkers(3), cluster.RestoreCheckpoint(3), cluster.RestartCoordinator(5)},
		OnOutput: func(o coordinator.Output) error {
			n, err := tensor.At[int64](o.Tensor)
			got = append(got, n)
			return err
		},
	}, computing(func(c *replica.Context) error {
		c.Output("n", tensor.Scalar((c.Step-1)*5+int64(c.ID)))
		return nil
	}))
	require.NoError(t, err)
	for n := range int64(30) {
		want = append(want, n)
	}
	assert.Equal(t, want, got)
}

func TestALongStepEvictsNoOne(t *testing.T) {
	t.Parallel()
	// The replica's host stays in it until the coordinator says that it has waited for long.
	var events history
	stuck := make(chan struct{})
	release := sync.OnceFunc(func() { close(stuck) })
	_, err := cluster.Run(t.Context(), cluster.Config{Workers: 3, Steps: 20, OnEvent: func(e coordinator.Event) {
		if events.add(e); e.Kind == coordinator.Waiting && len(events.of(coordinator.Step)) > 0 {
			assert.Contains(t, e.Reason, "replica")
			release()
		}
	}}, computing(func(c *replica.Context) error {
		if c.Step == 15 && c.ID == 2 {
			<-stuck
		}
		return nil
	}))
	require.NoError(t, err)
	assert.Len(t, events.of(coordinator.Step), 20)
	assert.Empty(t, events.of(coordinator.WorkerLeft))
}

func TestAFaultThatNeverHappensIsAnError(t *testing.T) {
	t.Parallel()
	_, err := cluster.Run(t.Context(), cluster.Config{Steps: 3, Faults: []cluster.Fault{cluster.KillHost(0, 4), cluster.KillHost(8, 1)}}, walk(1))
	assert.ErrorContains(t, err, "never happened: [KillHost(0, 4) KillHost(8, 1)]")
}

// flawed is walk with more code before each Compute.
func flawed(length int, flaw func(*replica.Context) error) replica.Factory {
	return func(spec replica.Spec) (replica.Program, error) {
		program, err := walk(length)(spec)
		compute := program.Compute
		program.Compute = func(c *replica.Context) error { return errors.Join(flaw(c), compute(c)) }
		return program, err
	}
}

// savedBefore holds a step back until the run has a checkpoint, as steps do not wait for those.
func savedBefore(step int64, config *cluster.Config, factory replica.Factory) replica.Factory {
	saved := make(chan struct{})
	markSaved := sync.OnceFunc(func() { close(saved) })
	config.OnEvent = func(e coordinator.Event) {
		if e.Kind == coordinator.Checkpoint {
			markSaved()
		}
	}
	return func(spec replica.Spec) (replica.Program, error) {
		program, err := factory(spec)
		compute := program.Compute
		program.Compute = func(c *replica.Context) error {
			if c.Step == step {
				<-saved
			}
			return compute(c)
		}
		return program, err
	}
}

func TestAFailingProgramLeavesARunThatResumes(t *testing.T) {
	eachLength(t, func(t *testing.T, length int) {
		at := func(flaw func(*replica.Context)) replica.Factory {
			return flawed(length, func(c *replica.Context) error {
				if c.Step == 9 && c.ID >= 5 {
					flaw(c)
				}
				return nil
			})
		}
		for want, c := range map[string]struct {
			factory replica.Factory
			faults  []cluster.Fault
		}{
			`step 9: replica [56]: panic: no`:                                            {factory: at(func(*replica.Context) { panic("no") })},
			`step 9: replica [56]: "loss" is not finite`:                                 {factory: at(func(c *replica.Context) { c.Sum("loss", tensor.Scalar(math.Inf(1))) })},
			`step 9: the Sum of "loss" .* is not finite`:                                 {factory: at(func(c *replica.Context) { c.Sum("loss", tensor.Scalar(math.MaxFloat64)) })},
			`step 9: replica 5 was the only one in flight on 3 workers .*memory.*resume`: {factory: walk(length), faults: []cluster.Fault{cluster.KillEveryHost(5, 9)}},
		} {
			for _, workers := range []int{1, 7} {
				config := cluster.Config{Workers: workers, Dir: t.TempDir(), Job: store.Job{CheckpointEvery: time.Nanosecond}}
				failing := config
				failing.Replicas, failing.Steps, failing.Faults = 7, 12, c.faults
				factory := savedBefore(8, &failing, c.factory)
				_, err := cluster.Run(t.Context(), failing, factory)
				require.Error(t, err, want)
				assert.Regexp(t, want, err.Error())
				assert.Positive(t, survive(t, config, length).of(coordinator.Resumed)[0].Step)
			}
		}
	})
}
