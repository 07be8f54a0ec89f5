//go:build testbeds && linux

package kubernetes_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

// follow runs the commands under a heading of the manual. There is no kubelet, so the test does its part of them.
func (n namespace) follow(heading string) {
	n.T.Helper()
	block := regexp.MustCompile("(?s)\n## " + heading + "\n.*?```sh\n(.*?)```").FindStringSubmatch(read(n.T, testbed.Path("docs/guides/run-on-kubernetes.md")))
	require.NotNil(n.T, block, heading)
	onDisk := func(pod, command string) string {
		disk := n.disks[n.get("pod/" + pod).Spec.Volumes[0].PersistentVolumeClaim.ClaimName]
		return strings.NewReplacer(pod+":/work", disk, " /work", " "+disk).Replace(command)
	}
	for line := range strings.Lines(block[1]) {
		if strings.HasPrefix(line, "sed ") {
			n.Run("sh", "-c", line)
			continue
		}
		command, isKubectl := strings.CutPrefix(strings.TrimSpace(line), "kubectl ")
		require.True(n.T, isKubectl, line)
		switch verb, rest, _ := strings.Cut(command, " "); verb {
		case "logs":
		case "cp":
			n.Run("sh", "-c", "cp -r "+onDisk("lockstep-files", rest))
		case "exec":
			pod, inside, _ := strings.Cut(rest, " -- ")
			n.Run("sh", "-c", onDisk(pod, inside))
		case "wait":
			if strings.HasSuffix(rest, "pod/lockstep-files") {
				n.kubectl("patch", "pod/lockstep-files", "--subresource=status", "-p", `{"status":{"conditions":[{"type":"Ready","status":"True"}]}}`)
			}
			fallthrough
		default:
			n.kubectl(strings.Split(n.Run("sh", "-c", `printf '%s\n' `+command).Stdout(), "\n")...)
		}
	}
}

const manualJob = "steps = 20\n[data]\ntrain = \"/work/train.csv\"\ntarget = \"side\"\n"

func trainsOwnDataAsTheManualSays(t *testing.T, n namespace) {
	n.Write("train.csv", table())
	n.follow("Your data")
	assert.Empty(t, n.kubectl("get", "jobs,pods", "-o", "name"), "nothing has started, and the volume is free")

	train := func(job string) string {
		n.Write("job.toml", job)
		calm := n.Run(n.cluster.image.binary, "train", "job.toml", "--json", "--set", "data.train=train.csv").Done()
		n.follow("The run")
		coordinator, worker := n.schedule("coordinator").start(), n.schedule("worker").start()
		coordinator.publish()
		assert.Contains(t, coordinator.finish(0).Stdout(), calm.Hash)
		worker.finish(0)
		n.awaitCompletion()
		return calm.Hash
	}
	first := train(manualJob)

	n.Write("job.toml", "seed = 1\n"+manualJob)
	assert.Contains(t, n.apply("-k", ".").Wait().Stderr, "immutable", "which is why the manual deletes the Jobs")
	n.follow("The result, and the next run")
	assert.Contains(t, n.Run(n.cluster.image.binary, "status", "first-run").Stdout(), first)
	n.kubectl("delete", "pods", "--all", "--force") // as the garbage collector would, which does not run here
	assert.NotEqual(t, first, train("seed = 1\n"+manualJob))
}

func triesAgainAfterAnIOError(t *testing.T, n namespace) {
	n.apply("-k", ".").Succeed()
	// A file system with no room fails the first write.
	n.Run("mount", "-t", "tmpfs", "-o", "size=4k", "none", n.disk)
	t.Cleanup(func() { n.Run("umount", n.disk) })
	require.NoError(t, os.WriteFile(filepath.Join(n.disk, "ballast"), make([]byte, 4<<10), 0o644))
	assert.Contains(t, n.schedule("coordinator").start().finish(1).Stderr, "no space left")
	job := n.await(coordinatorJob, func(o object) bool { return o.Status.Failed == 1 })
	assert.False(t, job.has("FailureTarget") || job.has("Failed"))
}
