package cost_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/cost"
)

const ms = time.Millisecond

func on(mbit float64, replica time.Duration) cost.Worker {
	link := protocol.Link{Rate: mbit * 1e6 / 8}
	return cost.Worker{Replica: replica, ToCoordinator: link, ToPeers: link}
}

func firstOf(count int) (hosts []int) {
	for i := range count {
		hosts = append(hosts, i)
	}
	return hosts
}

func TestEstimatesAgreeWithArithmetic(t *testing.T) {
	job, four := cost.Job{Replicas: 4, Bytes: 10_000_000}, slices.Repeat([]cost.Worker{on(800, 100*ms)}, 4)
	timeOn := func(workers []cost.Worker) float64 {
		return job.Divide(workers, firstOf(len(workers)), cost.Margin{}).Time.Seconds()
	}
	assert.InDelta(t, 0.4, timeOn(four[:1]), 1e-6, "a lone worker sends nothing")
	assert.InDelta(t, 0.05+0.15, timeOn(four), 1e-6, "each sends one and a half totals, from the middle of its replica on")
	assert.InDelta(t, 0.1, timeOn(slices.Repeat([]cost.Worker{{Replica: 100 * ms}}, 4)), 1e-6, "local workers exchange for nothing")

	for i := range four {
		four[i].Drag = 60 * ms
	}
	assert.InDelta(t, 0.16, timeOn(four[:1]), 1e-6, "a lone worker loses no time to an exchange")
	assert.InDelta(t, 0.05+0.15, timeOn(four), 1e-6, "but several do")
	assert.Len(t, job.Choose(four, cost.Margin{}).Hosts, 1)

	four[3].Isolated = true
	assert.InDelta(t, 0.1+0.8, timeOn(four), 1e-6, "four partials go up, and four totals come down")
}

func TestSharesCoverTheReplicasAndAreTheBestPossible(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		workers := make([]cost.Worker, 1+random.IntN(6))
		for i := range workers {
			workers[i] = cost.Worker{Replica: time.Duration(1+random.IntN(20)) * ms, Apply: time.Duration(random.IntN(5)) * ms}
		}
		replicas := len(workers) + random.IntN(40)
		plan := cost.Job{Replicas: replicas}.Divide(workers, firstOf(len(workers)), cost.Margin{})
		require.ElementsMatch(t, firstOf(len(workers)), plan.Hosts)
		require.Positive(t, slices.Min(plan.Shares))
		left := replicas
		for _, share := range plan.Shares {
			left -= share
		}
		require.Zero(t, left)

		// With nothing to exchange, it is best to give each replica to whoever would finish it first.
		ends := make([]time.Duration, len(workers))
		for i, w := range workers {
			ends[i] = w.Apply + w.Replica
		}
		for range replicas - len(workers) {
			next := slices.MinFunc(firstOf(len(workers)), func(a, b int) int { return int(ends[a] + workers[a].Replica - ends[b] - workers[b].Replica) })
			ends[next] += workers[next].Replica
		}
		require.InDelta(t, slices.Max(ends), plan.Time, float64(time.Microsecond), "%d replicas on %v", replicas, workers)
	}
}

func TestOnlyAClearGainUndoesEvenSharesOrCostsAWorker(t *testing.T) {
	job, margin := cost.Job{Replicas: 64}, cost.Margin{Share: 0.1}
	assert.Equal(t, []int{32, 32}, job.Choose([]cost.Worker{{Replica: 10 * ms}, {Replica: 11 * ms}}, margin).Shares)
	assert.Equal(t, []int{48, 16}, job.Choose([]cost.Worker{{Replica: 10 * ms}, {Replica: 30 * ms}}, margin).Shares)
	assert.Equal(t, []int{63, 1}, job.Choose([]cost.Worker{{Replica: 10 * ms}, {Replica: 680 * ms}}, margin).Shares)
	assert.Equal(t, []int{64}, job.Choose([]cost.Worker{{Replica: 10 * ms}, {Replica: 720 * ms}}, margin).Shares)
}

func TestWorkersWithDifferentFaultsAreAllLeftOut(t *testing.T) {
	good, far := on(1000, 50*ms), on(1000, 50*ms)
	far.ToCoordinator.RoundTrip, far.ToPeers.RoundTrip = 100*ms, 100*ms
	workers := []cost.Worker{on(10, 50*ms), good, on(1000, time.Second), far, good, good, good}
	plan := cost.Job{Replicas: 8, Bytes: 1_000_000}.Choose(workers, cost.Margin{Share: 0.04})
	assert.Equal(t, []int{1, 4, 5, 6}, plan.Hosts)
}

func TestAThinLinkOwnsNoShard(t *testing.T) {
	workers := []cost.Worker{on(1000, time.Second), on(100, time.Second), on(1000, time.Second), on(1000, time.Second)}
	plan := cost.Job{Replicas: 4, Bytes: 20_000_000}.Divide(workers, firstOf(4), cost.Margin{Share: 0.04})
	assert.Equal(t, []int{4, 0, 4, 4}, plan.Ownership)
}

func TestReplicasAreInterleavedAsFarAsThatHidesTheExchange(t *testing.T) {
	job := cost.Job{Replicas: 16, Bytes: 3_000_000} // 30 ms at 800 Mbit/s
	for _, test := range []struct {
		worker     cost.Worker
		most, want int
		seconds    float64
	}{
		{on(800, 10*ms), 8, 4, 0.08},
		{on(800, 10*ms), 2, 2, 0.07 + 0.03},
		{on(800, 10*ms), 0, 1, 0.075 + 0.03},
		{on(800, 100*ms), 8, 1, 0.8},
		{on(8, 10*ms), 8, 8, 0.04 + 3},
		{cost.Worker{Replica: ms}, 8, 1, 0.008},
	} {
		test.worker.Interleave = test.most
		two := []cost.Worker{test.worker, test.worker}
		plan := job.Divide(two, firstOf(2), cost.Margin{Share: 0.2})
		assert.Equal(t, []int{test.want, test.want}, job.Interleave(two, plan), "%+v", test)
		assert.InDelta(t, test.seconds, plan.Time.Seconds(), 1e-6, "%+v", test)
	}
}

func TestIdleTime(t *testing.T) {
	three := slices.Repeat([]cost.Worker{{Replica: ms}}, 3)
	assert.InDelta(t, 1.0/3, cost.Idle(three, 4), 1e-6)
	assert.InDelta(t, 1.0/3, cost.Idle(three, 2), 1e-6)
	assert.InDelta(t, 0, cost.Idle(three, 6), 1e-6)
}

// BenchmarkChoose is one review of a large cluster.
func BenchmarkChoose(b *testing.B) {
	random, workers := rand.New(rand.NewPCG(1, 2)), make([]cost.Worker, 1024)
	for i := range workers {
		workers[i] = on(900+200*random.Float64(), time.Duration(900+random.IntN(200))*ms)
	}
	for b.Loop() {
		cost.Job{Replicas: 4096, Bytes: 500_000_000}.Choose(workers, cost.Margin{Share: 0.04})
	}
}
