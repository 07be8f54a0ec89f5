//go:build slow

package simulator_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/protocol/simulator"
)

// The costs of SmolLM2-135M's shape. docs/performance.md says where they come from.
const (
	parameters       = 134_515_008
	tokensPerReplica = 1024
	cores            = 16
	coreReplicaTime  = 10_200 * ms
	applyTime        = 120 * ms
)

// efficiency is the cluster's speed over that of as many lone machines.
func efficiency(t *testing.T, machines, replicasEach int, gigabits float64, bytesEach int) float64 {
	link := simulator.Link{Rate: 0.94 * gigabits * gigabit, Latency: 50 * time.Microsecond}
	cluster := simulator.Cluster{
		Machines: slices.Repeat([]simulator.Machine{{Link: link, Slowness: 1}}, machines), Coordinator: link, CheckpointEvery: time.Hour,
		Replicas: machines * replicasEach, Steps: 4, ReplicaTime: coreReplicaTime / cores, ApplyTime: applyTime,
		TotalBytes: parameters * bytesEach, StateBytes: parameters * 12, Layers: 4,
	}
	history := simulate(t, cluster)
	require.Len(t, lastShares(history), machines)
	return float64(time.Duration(replicasEach)*cluster.ReplicaTime+applyTime) / float64(history.MeanStep(0.5))
}

func TestEstimateForLargeClustersIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/performance.md")
	require.NoError(t, err)
	for _, replicasEach := range []int{4, 32} {
		for _, machines := range []int{8, 64, 256} {
			t.Run(fmt.Sprint(machines, "x", replicasEach), func(t *testing.T) {
				t.Parallel()
				row := fmt.Sprintf("| %d | %d | %.0f%% | %.0f%% | %.0f%% |", replicasEach*tokensPerReplica, machines, 100*efficiency(t, machines, replicasEach, 1, 4),
					100*efficiency(t, machines, replicasEach, 1, 2), 100*efficiency(t, machines, replicasEach, 10, 4))
				assert.True(t, slices.Contains(slices.Collect(strings.Lines(string(manual))), row+"\n"), "the manual lacks the row %s", row)
			})
		}
	}
}
