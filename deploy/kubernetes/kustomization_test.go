//go:build testbeds && linux

package kubernetes_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

const (
	coordinatorJob = "job/lockstep-coordinator"
	workersJob     = "job/lockstep-workers"
	standbyJob     = "job/lockstep-standby"
)

func TestKustomization(t *testing.T) {
	c := startCluster(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, namespace)
	}{
		{"is-valid-and-its-parts-agree", isValidAndItsPartsAgree},
		{"is-refused-when-spoiled", isRefusedWhenSpoiled},
		{"trains-as-it-comes-and-removes-a-late-worker", trainsAsItComes},
		{"does-not-retry-a-bad-job", doesNotRetryABadJob},
		{"tries-again-after-an-io-error", triesAgainAfterAnIOError},
		{"trains-own-data-as-the-manual-says", trainsOwnDataAsTheManualSays},
		{"survives-scaling-and-eviction", survivesScalingAndEviction},
		{"has-a-standby-that-agrees-with-the-coordinator", hasAStandbyThatAgrees},
		{"hands-over-to-the-standby-at-an-eviction", handsOverAtAnEviction},
		{"survives-the-loss-of-the-first-volume", survivesTheLossOfTheFirstVolume},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, c.newNamespace(t, test.name)) })
	}
}

func isValidAndItsPartsAgree(t *testing.T, n namespace) {
	n.apply("-k", ".").Succeed()
	n.apply("-f", "files.yaml").Succeed()

	coordinator, worker := n.get(coordinatorJob).Spec.Template.Spec, n.get(workersJob).Spec.Template.Spec
	for _, pod := range []podSpec{coordinator.podSpec, worker.podSpec} {
		c, user := pod.Containers[0], pod.SecurityContext
		assert.Equal(t, n.cluster.image.user, fmt.Sprint(user.RunAsUser, ":", user.RunAsGroup))
		assert.Equal(t, coordinator.Containers[0].Image, c.Image)
		assert.True(t, c.SecurityContext.ReadOnlyRootFilesystem)
		for _, resource := range []string{"cpu", "memory"} {
			assert.Contains(t, c.Resources.Requests, resource)
			assert.Contains(t, c.Resources.Limits, resource)
		}
	}

	service := n.get("service/lockstep-coordinator")
	assert.Equal(t, "None", service.Spec.ClusterIP)
	var served []port
	for _, p := range service.Spec.Ports {
		served = append(served, port{Name: p.Name, Protocol: p.Protocol, ContainerPort: p.Port})
	}
	assert.ElementsMatch(t, coordinator.Containers[0].Ports, served)

	files := n.get("pod/lockstep-files").Spec
	assert.Equal(t, coordinator.SecurityContext, files.SecurityContext)
	assert.Subset(t, coordinator.Volumes, files.Volumes)
	assert.Subset(t, coordinator.Containers[0].VolumeMounts, files.Containers[0].VolumeMounts)
}

func isRefusedWhenSpoiled(t *testing.T, n namespace) {
	for _, spoil := range []struct{ file, from, to, complaint string }{
		{"service.yaml", "publishNotReadyAddresses", "publishUnreadyAddresses", "unknown field"},
		{"workers.yaml", "runAsUser: 65532", "runAsUser: 0", "PodSecurity"},
		{"coordinator.yaml", "{name: work, mountPath", "{name: disk, mountPath", `Not found: "disk"`},
	} {
		n.Write(spoil.file, strings.Replace(read(t, spoil.file), spoil.from, spoil.to, 1))
		refusal := n.apply("--dry-run=server", "-k", ".").Wait()
		assert.NotZero(t, refusal.Status, spoil.to)
		assert.Contains(t, refusal.Stderr, spoil.complaint)
		n.Write(spoil.file, read(t, spoil.file))
	}
	require.NoError(t, os.Remove(filepath.Join(n.Path, "secret.txt")))
	refusal := n.apply("--dry-run=server", "-k", ".").Wait()
	assert.NotZero(t, refusal.Status)
	assert.Contains(t, refusal.Stderr, "secret.txt")
}

func trainsAsItComes(t *testing.T, n namespace) {
	calm := n.Run(n.cluster.image.binary, "train", "job.toml", "--json").Done()
	n.apply("-k", ".").Succeed()
	early, late := n.schedule("worker").start(), n.schedule("worker")
	coordinator := n.schedule("coordinator").start()
	coordinator.publish()
	assert.Contains(t, coordinator.finish(0).Stdout(), calm.Hash)

	late.start()
	early.finish(0)
	late.terminate()
	n.awaitCompletion()
}

func doesNotRetryABadJob(t *testing.T, n namespace) {
	n.Write("job.toml", "epocs = 3\n")
	n.apply("-k", ".").Succeed()
	assert.Contains(t, n.schedule("coordinator").start().finish(2).Stderr, "epocs")
	job := n.await(coordinatorJob, func(o object) bool { return o.has("Failed") })
	assert.Equal(t, 1, job.Status.Failed)
}

const ownJob = `batch = 512
steps = 1200
[data]
train = "/work/data/table.csv"
target = "side"
[model]
hidden = [256, 128]
`

func survivesScalingAndEviction(t *testing.T, n namespace) {
	testbed.Folder{T: t, Path: n.disk}.Write("data/table.csv", table())
	n.Write("job.toml", ownJob)
	calm := n.Run(n.cluster.image.binary, "train", "job.toml", "--json", "--set", "data.train="+filepath.Join(n.disk, "data/table.csv")).Done()
	n.apply("-k", ".").Succeed()

	coordinator := n.startCoordinator()
	coordinator.checkProbes() // while it waits for workers
	join := func() *pod {
		worker := n.schedule("worker").start()
		for coordinator.Next("worker_joined").Name != worker.Metadata.Name {
			continue
		}
		worker.checkProbes()
		return worker
	}
	computeOn := func(workers int) {
		for coordinator.Next("step").Workers != workers {
			continue
		}
	}
	scale := func(workers int) {
		n.kubectl("patch", workersJob, "-p", fmt.Sprintf(`{"spec":{"parallelism":%d}}`, workers))
	}

	workers := map[string]*pod{}
	add := func() *pod {
		worker := join()
		workers[worker.Metadata.Name] = worker
		computeOn(len(workers))
		return worker
	}
	remove := func(name string) {
		workers[name].terminate()
		delete(workers, name)
		computeOn(len(workers))
	}
	add()
	add()
	scale(3)
	cached, err := filepath.Glob(filepath.Join(add().volumes["cache"], "lockstep/inputs/*"))
	require.NoError(t, err)
	assert.NotEmpty(t, cached, "the data that it fetched")
	coordinator.checkProbes()
	scale(2)
	remove(n.await("pods", func(o object) bool { return o.Metadata.DeletionTimestamp != "" }).Metadata.Name)

	// Unlike an eviction, a plain deletion leaves only the exit status to tell it from a failure.
	for name := range workers {
		n.kubectl("delete", "pod", name, "--wait=false")
		remove(name)
		break
	}
	coordinator.evict()
	stopped := coordinator.terminate()
	steps := stopped.Events("step")

	coordinator = n.startCoordinator()
	assert.Equal(t, steps[len(steps)-1].Step, coordinator.Next("resumed").Step, "no step is lost")
	computeOn(1) // the worker that outlived the first coordinator
	add()        // the deleted one's replacement, which knows only the Service's name
	t.Log("the last worker came by step", coordinator.Next("step").Step)

	assert.Equal(t, calm.Hash, coordinator.finish(0).Done().Hash)
	for _, worker := range workers {
		worker.finish(0)
	}
	n.awaitCompletion()
}

func (n namespace) startCoordinator() *pod {
	n.T.Helper()
	p := n.schedule("coordinator")
	p.publish()
	p.startHeld().Next("listening")
	return p
}

// startHeld adds --json, and leaves little room for unread events. So the run goes on only while the test reads.
func (p *pod) startHeld() *pod {
	p.n.T.Helper()
	p.start("--json", "--no-spares") // the job is too light to gain from a second pod
	_, err := unix.FcntlInt(p.Pipe.Fd(), unix.F_SETPIPE_SZ, os.Getpagesize())
	require.NoError(p.n.T, err)
	return p
}

func (n namespace) awaitCompletion() {
	n.T.Helper()
	n.awaitJobs(coordinatorJob, workersJob)
}

func (n namespace) awaitJobs(names ...string) {
	n.T.Helper()
	for _, name := range names {
		job := n.await(name, func(o object) bool { return o.has("Complete") || o.has("Failed") })
		assert.True(n.T, job.has("Complete"), name)
		assert.Zero(n.T, job.Status.Failed, name)
	}
}

func table() string {
	random := rand.New(rand.NewPCG(1, 2))
	var csv strings.Builder
	csv.WriteString("x,y,side\n")
	for range 20000 {
		x, y := random.NormFloat64(), random.NormFloat64()
		fmt.Fprintf(&csv, "%.4f,%.4f,%t\n", x, y, x*y > 0)
	}
	return csv.String()
}
