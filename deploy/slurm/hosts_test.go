//go:build testbeds && linux

package slurm_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

// onHost gives a command a host's network, name and /etc/hosts, from the files beside the script.
// "ip netns exec" would hide the cgroups, which slurmd looks for.
const onHost = `#!/bin/bash
host=$(dirname "$0")/$1
exec nsenter --net="/run/netns/$(<"$host.namespace")" unshare --uts --mount \
	sh -ec 'hostname "$(basename "$0")"; mount --bind "$0.hosts" /etc/hosts; exec "$@"' "$host" "${@:2}"
`

// startDebianCluster puts each node on a host of its own, which resolves its own name to 127.0.1.1.
func startDebianCluster(t *testing.T) (cluster, testbed.Hosts) {
	names := []string{"n1", "n2", "n3", "ctl"}
	hosts := testbed.NewFolder(t).NewHosts(len(names))
	for i, own := range names {
		known := "127.0.0.1 localhost\n"
		for j, name := range names {
			known += fmt.Sprintln(map[bool]string{true: "127.0.1.1", false: hosts.Address(j + 1)}[name == own && own != "ctl"], name)
		}
		hosts.Write(own+".hosts", known)
		hosts.Write(own+".namespace", hosts.Namespace(i+1))
	}
	script := filepath.Join(hosts.Path, "on-host")
	require.NoError(t, os.WriteFile(script, []byte(onHost), 0o755))
	c := startCluster(t, "ON_HOST="+script)
	c.onController = []string{script, "ctl"}
	return c, hosts
}

func TestOtherNodesJoinWhereANodesOwnNameIsLoopback(t *testing.T) {
	slurm, hosts := startDebianCluster(t)
	calm := slurm.in(t).Run(slurm.binary, "train", jobFile, "--threads=1", "--json", "--set", "steps=30").Done()
	train := func(t *testing.T, advertised string) {
		b := slurm.in(t).submit("--set", "steps=30")
		require.Equal(t, "0:0", b.wait())
		assert.Equal(t, calm.Hash, b.events("done")[0].Hash)
		assert.Len(t, b.events("worker_joined"), 3)
		assert.Contains(t, b.events("listening")[0].Address, advertised+":")
	}
	t.Run("on one network", func(t *testing.T) { train(t, hosts.Address(1)) })

	t.Run("where its first address is out of reach", func(t *testing.T) {
		hosts.Run("ip", "-n", hosts.Namespace(1), "addr", "add", "10.99.0.1/32", "dev", "lo")
		train(t, "10.99.0.1")

		b := slurm.in(t).submit(endless, "--no-spares")
		b.await("the standby", func() bool { return len(b.events("standby")) > 0 })
		worker := b.underWay("n1-task0")
		reached := b.events("checkpoint")[0].Step
		b.killTask(worker)
		b.await("the takeover", func() bool { return len(b.events("resumed")) == 1 })
		assert.GreaterOrEqual(t, b.events("resumed")[0].Step, reached)
		b.slurm("scancel", b.id).Succeed()
		b.wait()
	})
}
