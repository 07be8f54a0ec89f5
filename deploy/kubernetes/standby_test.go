//go:build testbeds && linux

package kubernetes_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

func (n namespace) applyWithStandby() {
	n.T.Helper()
	n.Write("kustomization.yaml", strings.Replace(read(n.T, "kustomization.yaml"), "# - standby.yaml", "- standby.yaml", 1))
	n.apply("-k", ".").Succeed()
}

func hasAStandbyThatAgrees(t *testing.T, n namespace) {
	n.apply("-k", ".").Succeed()
	assert.NotContains(t, n.kubectl("get", "jobs,persistentvolumeclaims", "-o", "name"), "standby")
	n.applyWithStandby()

	coordinator, standby := n.get(coordinatorJob).Spec.Template, n.get(standbyJob).Spec.Template
	assert.Equal(t, coordinator.Spec.SecurityContext, standby.Spec.SecurityContext)
	first, second := coordinator.Spec.Containers[0], standby.Spec.Containers[0]
	assert.Equal(t, first.Image, second.Image)
	assert.Equal(t, first.Ports, second.Ports)
	assert.Equal(t, first.Resources, second.Resources)
	assert.Equal(t, first.SecurityContext, second.SecurityContext)
	for _, same := range [][3]string{
		{coordinatorJob, standbyJob, "{.spec.podFailurePolicy} {.spec.podReplacementPolicy} {.spec.backoffLimit}"},
		{"pvc/lockstep", "pvc/lockstep-standby", "{.spec}"},
	} {
		assert.Equal(t, n.kubectl("get", same[0], "-o", "jsonpath="+same[2]), n.kubectl("get", same[1], "-o", "jsonpath="+same[2]))
	}

	apart := standby.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	require.Len(t, apart, 1)
	assert.Equal(t, "kubernetes.io/hostname", apart[0].TopologyKey)
	assert.Subset(t, coordinator.Metadata.Labels, apart[0].LabelSelector.MatchLabels)
	assert.NotSubset(t, n.get(workersJob).Spec.Template.Metadata.Labels, apart[0].LabelSelector.MatchLabels)
}

// A guardedRun is under way, with a standby that has caught up. Its only checkpoint is its last.
type guardedRun struct {
	coordinator, standby, worker *pod
	hash                         string
}

func (n namespace) startGuardedRun() guardedRun {
	n.T.Helper()
	testbed.Folder{T: n.T, Path: n.disk}.Write("data/table.csv", table())
	n.Write("job.toml", "checkpoint_every = \"1h\"\n"+ownJob)
	calm := n.Run(n.cluster.image.binary, "train", "job.toml", "--json", "--set", "data.train="+filepath.Join(n.disk, "data/table.csv")).Done()
	n.applyWithStandby()

	r := guardedRun{coordinator: n.schedule("coordinator"), standby: n.schedule("standby"), hash: calm.Hash}
	r.coordinator.publish(r.standby)
	r.standby.startHeld() // first, so that it finds only itself under the Service's name
	r.coordinator.startHeld().Next("standby_joined")
	r.standby.Next("standby")
	r.standby.checkProbes()
	r.worker = n.schedule("worker").start()
	r.coordinator.Until("step", func(e testbed.Event) bool { return e.Step >= 50 })
	return r
}

func handsOverAtAnEviction(t *testing.T, n namespace) {
	r := n.startGuardedRun()
	r.coordinator.evict()
	reached := r.coordinator.terminate().FurthestStep()
	assert.GreaterOrEqual(t, r.standby.Next("resumed").Step, reached, "no step is lost")

	second := n.schedule("coordinator")
	second.publish(r.standby)
	second.start("--json")
	r.standby.Next("standby_joined")
	second.Next("standby")
	second.checkProbes()

	assert.Equal(t, r.hash, r.standby.finish(0).Done().Hash)
	assert.Equal(t, r.hash, second.finish(0).Done().Hash)
	r.worker.finish(0)
	n.awaitJobs(coordinatorJob, standbyJob, workersJob)
	for claim, disk := range n.disks {
		assert.Contains(t, n.Run(n.cluster.image.binary, "status", filepath.Join(disk, "run")).Stdout(), r.hash, claim)
	}
	n.kubectl("delete", "-f", "standby.yaml", "--wait=false")
	assert.NotContains(t, n.kubectl("get", "jobs", "-o", "name"), "standby")
}

func survivesTheLossOfTheFirstVolume(t *testing.T, n namespace) {
	r := n.startGuardedRun()
	require.NoError(t, r.coordinator.Cmd.Process.Kill())
	reached := r.coordinator.finish(137).FurthestStep()
	require.NoError(t, os.RemoveAll(n.disk))
	assert.GreaterOrEqual(t, r.standby.Next("resumed").Step, reached, "no step is lost")

	// A new worker knows only the Service's name, and gets the data from the standby.
	r.standby.publish()
	late := n.schedule("worker").start()
	r.standby.Until("step", func(e testbed.Event) bool { return e.Workers == 2 })

	assert.Equal(t, r.hash, r.standby.finish(0).Done().Hash)
	r.worker.finish(0)
	late.finish(0)
	n.awaitJobs(standbyJob, workersJob)
	n.follow("If the first volume is lost")
	assert.Contains(t, n.Run(n.cluster.image.binary, "status", "first-run").Stdout(), r.hash)
}
