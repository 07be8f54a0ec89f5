package simulator_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/protocol/simulator"
)

const (
	ms      = time.Millisecond
	gigabit = 125e6
)

var (
	lan   = simulator.Link{Rate: gigabit, Latency: 25 * time.Microsecond}
	usual = simulator.Machine{Link: lan, Slowness: 1}
	local = simulator.Machine{Link: lan, Slowness: 1, Local: true}

	halfSpeed = simulator.Machine{Link: lan, Slowness: 2}
	crawling  = simulator.Machine{Link: lan, Slowness: 10}
	far       = simulator.Machine{Link: simulator.Link{Rate: gigabit, Latency: 50 * ms}, Slowness: 1}
	narrow    = simulator.Machine{Link: simulator.Link{Rate: gigabit / 100, Latency: lan.Latency}, Slowness: 1}
)

// languageJob has about the costs of the reference language job on one thread.
func languageJob(batch, replicas int, machines ...simulator.Machine) simulator.Cluster {
	return simulator.Cluster{
		Machines: machines, Coordinator: lan, Replicas: replicas, Steps: int64(12_000 / batch),
		ReplicaTime: time.Duration(batch) * 5500 * time.Microsecond / time.Duration(replicas), ApplyTime: 2 * ms,
		TotalBytes: 3_300_000, StateBytes: 10_000_000, Layers: 5,
	}
}

func at(joins time.Duration, m simulator.Machine) simulator.Machine {
	m.JoinsAt = joins
	return m
}

func turning(m simulator.Machine, when time.Duration, later simulator.Machine) simulator.Machine {
	m.ChangesAt, m.Later = when, &later
	return m
}

func simulate(t *testing.T, cluster simulator.Cluster) simulator.History {
	t.Helper()
	history, err := cluster.Simulate(1, simulator.Options{})
	require.NoError(t, err)
	return history
}

// speedUp compares the runs from a part of their steps on.
func speedUp(history, baseline simulator.History, from float64) float64 {
	return float64(baseline.MeanStep(from)) / float64(history.MeanStep(from))
}

func lastShares(history simulator.History) map[string]int {
	return history.Steps[len(history.Steps)-1].Shares
}

func changesIn(steps []simulator.Step) (changes int) {
	for i := 1; i < len(steps); i++ {
		if !maps.Equal(steps[i-1].Shares, steps[i].Shares) {
			changes++
		}
	}
	return changes
}

func TestASlowerWorkerGetsASmallerShare(t *testing.T) {
	alone := simulate(t, languageJob(48, 16, local))
	for _, joins := range []time.Duration{0, time.Second} {
		history := simulate(t, languageJob(48, 16, local, at(joins, halfSpeed)))
		assert.Equal(t, map[string]int{"w1": 11, "w2": 5}, lastShares(history))
		assert.Greater(t, speedUp(history, alone, 0), 1.3)
		assert.Empty(t, history.Spares)
	}
}

func TestInterleavingHidesTheExchangeOfSmallReplicas(t *testing.T) {
	plain, interleaved := languageJob(24, 16, local, usual), languageJob(24, 16, local, usual)
	interleaved.Interleave = 8
	assert.Greater(t, speedUp(simulate(t, interleaved), simulate(t, plain), 0), 1.12)
}

func TestWithoutSparesEveryWorkerHasAShare(t *testing.T) {
	for _, joins := range []time.Duration{0, time.Second} {
		cluster := languageJob(12, 4, local, at(joins, crawling), at(joins, far), at(joins, far))
		assert.Len(t, lastShares(simulate(t, cluster)), 1)
		cluster.NoSpares = true
		history := simulate(t, cluster)
		assert.Len(t, lastShares(history), 4)
		assert.Empty(t, history.Spares)
	}
}

func TestAWorkerThatWouldSlowTheRunIsASpareAndIsToldWhy(t *testing.T) {
	for name, test := range map[string]struct {
		machine simulator.Machine
		why     string
	}{
		"slow": {crawling, `it takes 1\d0 ms for a replica, and the fastest worker 1\d ms`},
		"far":  {far, `it is 100 ms away`},
		// A nearer place would not make it a gain.
		"slow and far": {simulator.Machine{Link: far.Link, Slowness: crawling.Slowness}, `it takes 1\d0 ms for a replica`},
		"narrow":       {narrow, `its link carries (\d\.\d|1\d) Mbit/s, and each step exchanges 3.3 MB`},
	} {
		for _, good := range [][]simulator.Machine{{local}, {usual, usual}} {
			for _, joins := range []time.Duration{0, time.Second} {
				t.Run(name, func(t *testing.T) {
					history := simulate(t, languageJob(12, 4, append(slices.Clone(good), at(joins, test.machine))...))
					assert.Greater(t, speedUp(history, simulate(t, languageJob(12, 4, good...)), 0), 0.985)
					assert.Len(t, lastShares(history), len(good))
					require.NotEmpty(t, history.Spares)
					assert.Regexp(t, test.why, history.Spares[0])
					assert.LessOrEqual(t, len(history.Spares), 3, "it is tried again rarely")
				})
			}
		}
	}
}

// Replicas take longer beside an exchange, but a lone machine would have none.
func TestASecondMachineIsJudgedAgainstOneThatSendsNothing(t *testing.T) {
	for _, test := range []struct {
		replica time.Duration
		hosts   int
	}{{6 * ms, 1}, {8 * ms, 1}, {11 * ms, 2}, {30 * ms, 2}} {
		for _, first := range []simulator.Machine{local, usual} {
			for _, joins := range []time.Duration{0, time.Second} {
				cluster := languageJob(12, 4, first, at(joins, usual))
				cluster.ReplicaTime, cluster.SendTime, cluster.Interleave, cluster.Steps = test.replica, 9*ms, 8, 2000
				history := simulate(t, cluster)
				assert.Len(t, lastShares(history), test.hosts, "%+v", cluster)
				assert.Equal(t, test.hosts == 2, len(history.Spares) == 0, "%+v: %v", cluster, history.Spares)
				cluster.Machines = cluster.Machines[:1]
				assert.Greater(t, speedUp(history, simulate(t, cluster), 0), 0.97, "%+v", cluster)
			}
		}
	}
}

func TestMachinesThatAllSlowDownStayAtWork(t *testing.T) {
	for _, slowness := range []float64{1.5, 2, 3, 5} {
		// The early changes fall between the trials and the first window's end.
		for batch, when := range map[int]time.Duration{7: 3 * time.Second, 8: 3 * time.Second, 12: 200 * ms, 48: 300 * ms} {
			tiring := turning(usual, when, simulator.Machine{Link: lan, Slowness: slowness})
			cluster := languageJob(batch, 4, tiring, tiring)
			cluster.Interleave, cluster.Steps = 8, 200
			assert.Empty(t, simulate(t, cluster).Spares, "batch %d, %v times slower", batch, slowness)
		}
	}
}

func TestWorkersAreTimedWithoutTheAuditToo(t *testing.T) {
	for _, bad := range []simulator.Machine{crawling, far, narrow} {
		for _, joins := range []time.Duration{0, time.Second} {
			cluster := languageJob(12, 4, local, at(joins, bad))
			cluster.SkipAudit = true
			assert.Greater(t, speedUp(simulate(t, cluster), simulate(t, languageJob(12, 4, local)), 0), 0.985)
		}
	}
}

func TestAWorkerThatTurnsBadIsLetGoAndOneThatRecoversComesBack(t *testing.T) {
	pair, trio := simulate(t, languageJob(48, 12, usual, usual)), simulate(t, languageJob(48, 12, usual, usual, usual))
	for _, bad := range []simulator.Machine{{Link: lan, Slowness: 30}, far, narrow} {
		history := simulate(t, languageJob(48, 12, usual, usual, turning(usual, 3*time.Second, bad)))
		assert.Len(t, lastShares(history), 2)
		assert.Greater(t, speedUp(history, pair, 0.5), 0.97)

		history = simulate(t, languageJob(48, 12, usual, usual, turning(bad, 3*time.Second, usual)))
		assert.Len(t, lastShares(history), 3)
		assert.Greater(t, speedUp(history, trio, 0.8), 0.97)
	}
}

func TestTheSlowStepsThatAWorkerCausedDoNotPutOffItsNextTry(t *testing.T) {
	history := simulate(t, languageJob(48, 12, usual, usual, turning(usual, 3*time.Second, turning(narrow, 20*time.Second, usual))))
	require.NotEmpty(t, history.Spares)
	assert.Len(t, lastShares(history), 3)
}

func TestACoordinatorBehindASlowLinkCostsNoWorker(t *testing.T) {
	cluster := languageJob(48, 4, usual, usual, usual, usual)
	cluster.Coordinator = narrow.Link
	history := simulate(t, cluster)
	assert.Len(t, lastShares(history), 4)
	assert.Empty(t, history.Spares)
}

func TestFasterWorkersTakeThePlaceOfSlowerOnes(t *testing.T) {
	history := simulate(t, languageJob(48, 2, local, halfSpeed, at(time.Second, usual)))
	assert.Equal(t, map[string]int{"w1": 1, "w3": 1}, lastShares(history))

	// These could never catch up over the first worker's link, so the run waits for one of them.
	// That one stays for the other's sake, even if the first worker is faster than either.
	for _, slowness := range []float64{1, 1.2} {
		joiner := at(time.Second, simulator.Machine{Link: lan, Slowness: slowness})
		cluster := languageJob(48, 4, narrow, joiner, joiner)
		cluster.Steps = 1000
		history = simulate(t, cluster)
		assert.Equal(t, map[string]int{"w2": 2, "w3": 2}, lastShares(history), history.Spares)
	}

	// A spare is timed although every replica has a host.
	history = simulate(t, languageJob(48, 2, halfSpeed, halfSpeed, at(time.Second, usual), at(time.Second, usual)))
	assert.Equal(t, map[string]int{"w3": 1, "w4": 1}, lastShares(history), history.Spares)
}

func TestAWorkerThatIsOfNoUseCostsNoCopy(t *testing.T) {
	for _, cluster := range []simulator.Cluster{
		languageJob(12, 4, local, at(time.Second, crawling)),
		languageJob(48, 4, narrow, at(time.Second, crawling), at(time.Second, crawling)),
		languageJob(48, 2, usual, usual, at(time.Second, usual)),
	} {
		history := simulate(t, cluster)
		assert.Zero(t, history.Feeds, history.Spares)
		assert.NotEmpty(t, history.Spares)
	}
}

func TestAShortRunStaysWhereItsLastCheckpointIsQuickToSave(t *testing.T) {
	for steps, host := range map[int64]string{50: "w1", 2000: "w2"} {
		cluster := languageJob(12, 4, simulator.Machine{Link: lan, Slowness: 1.5}, narrow)
		cluster.Steps = steps
		assert.Equal(t, map[string]int{host: 4}, lastShares(simulate(t, cluster)), "%d steps", steps)
	}
}

func TestFastLinksOwnMoreShards(t *testing.T) {
	thin := simulator.Machine{Link: simulator.Link{Rate: gigabit / 8, Latency: lan.Latency}, Slowness: 1}
	cluster := languageJob(480, 4, usual, usual, usual, thin)
	cluster.TotalBytes, cluster.Layers = 10_000_000, 1
	history := simulate(t, cluster)
	require.Len(t, lastShares(history), 4)
	// With a quarter of the shards, the thin link would carry one and a half totals each way, the gather after the scatter.
	evenly := cluster.ReplicaTime*2/3 + time.Duration(1.5*float64(cluster.TotalBytes)/thin.Rate*float64(time.Second))
	assert.Less(t, history.MeanStep(0.5), evenly)
}

func TestCopiesRunBesideTheSteps(t *testing.T) {
	cluster := simulator.Cluster{
		Machines: []simulator.Machine{usual, usual, usual, at(5*time.Second, usual)}, Coordinator: lan, CheckpointEvery: 20 * time.Second,
		Replicas: 12, Steps: 40, ReplicaTime: 700 * ms, ApplyTime: 30 * ms, TotalBytes: 30_000_000, StateBytes: 300_000_000, Layers: 5,
	}
	history := simulate(t, cluster)
	assert.Len(t, lastShares(history), 4)
	assert.Equal(t, 1, history.Feeds)
	require.Greater(t, history.Checkpoints, 2)
	assert.InDelta(t, history.Checkpoints, history.CopiesReceived, 0.01)
	// The joiner's audit has one host compute a fifth replica. A copy takes over two seconds.
	for i, step := range history.Steps[1:] {
		assert.Less(t, step.Took, 5*cluster.ReplicaTime+time.Second, "step %d", i+2)
	}
}

func TestAdviceIsGivenOnceAndOnlyWhereItHelps(t *testing.T) {
	assert.Empty(t, simulate(t, languageJob(48, 4, usual, usual)).Advice)

	advice := simulate(t, languageJob(48, 4, usual, usual, usual)).Advice
	require.Len(t, advice, 1)
	assert.Equal(t, 6, advice[0].(planner.AdviseOnReplicas).Replicas)

	advice = simulate(t, languageJob(48, 2, usual, usual, usual, usual)).Advice
	require.Len(t, advice, 1)
	assert.Equal(t, 4, advice[0].(planner.AdviseOnReplicas).Replicas)

	for _, batch := range []int{3, 16} { // too small for a second machine, and just enough for eight
		cluster := languageJob(batch, 8, slices.Repeat([]simulator.Machine{usual}, 8)...)
		cluster.Steps = 200
		advice = simulate(t, cluster).Advice
		require.Len(t, advice, 1)
		assert.IsType(t, planner.AdviseOnExchange{}, advice[0])
	}
}

func randomCluster(random *rand.Rand) simulator.Cluster {
	choose := func(choices ...float64) float64 { return choices[random.IntN(len(choices))] }
	bytes := int(choose(1e4, 1e6, 1e7))
	cluster := simulator.Cluster{
		Coordinator: lan, Replicas: int(choose(1, 3, 4, 8, 16, 20)), Steps: 400, SkipAudit: random.IntN(4) == 0,
		TotalBytes: bytes, StateBytes: 3 * bytes, Layers: 2,
	}
	cluster.ReplicaTime = time.Duration(choose(50, 300, 2000)) * ms / time.Duration(cluster.Replicas)
	cluster.ApplyTime = cluster.ReplicaTime / 20
	for i := range 2 + random.IntN(5) {
		cluster.Machines = append(cluster.Machines, simulator.Machine{
			Link:     simulator.Link{Rate: gigabit * choose(10, 1, 1, 0.1, 0.01), Latency: time.Duration(choose(25, 25, 25, 2000, 50_000)) * time.Microsecond},
			Slowness: choose(1, 1, 1.3, 2, 10), JoinsAt: time.Duration(choose(0, 0, float64(i))) * time.Second,
		})
	}
	// The first is near, or else the run might begin without it.
	cluster.Machines[0].Latency, cluster.Machines[0].Local = lan.Latency, random.IntN(2) == 0
	return cluster
}

// settledTime is the seconds that a run takes at the pace of its second half, until its last checkpoint is saved.
func settledTime(history simulator.History) float64 {
	return (history.MeanStep(0.5)*time.Duration(len(history.Steps)) + history.Closing).Seconds()
}

func TestDivisionsSettleAndNeverLoseToOneMachine(t *testing.T) {
	// These are clusters in which a run's start, a wait or a retry is hard to get right.
	chosen := []uint64{191, 379, 467, 535, 867, 1274, 1326, 1516, 1521, 1698, 1929, 1953, 2538, 3515, 3898, 3949}
	for seed := range uint64(*seeds / 50) {
		chosen = append(chosen, seed)
	}
	for _, seed := range chosen {
		cluster := randomCluster(rand.New(rand.NewPCG(seed, 1)))
		history, err := cluster.Simulate(seed, simulator.Options{})
		require.NoError(t, err)
		// A spare's retry is two changes, where only steps show that it is no gain.
		assert.LessOrEqual(t, changesIn(history.Steps[len(history.Steps)/2:]), 2*len(cluster.Machines), "seed %d: %+v", seed, cluster)

		// The first machine alone is what its owner had before the others came.
		cluster.Machines = cluster.Machines[:1]
		assert.Greater(t, settledTime(simulate(t, cluster))/settledTime(history), 0.93, "seed %d: %v", seed, history.Spares)
	}
}
