//go:build slow

package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testbed"
)

// portableHash is the weights_sha256 of portableJob. Only a deliberate change of arithmetic may alter it.
const portableHash = "4fe568a11990d091b7ad1027270889567db213b2932ca3c74dab3a7ca8f6833d"

// portableJob has sizes that divide nothing, a chain longer than 256, and an epoch's short last batch.
const portableJob = `steps = 6
replicas = 5
batch = 67

[data]
train = "rows.csv"
validation = "rows.csv"
target = "label"

[model]
hidden = [270, 45]

[optimizer]
kind = "adamw"
weight_decay = 0.01
`

func newPortableJob(t *testing.T) folder {
	var table strings.Builder
	table.WriteString("x,y,z,label\n")
	for i := range 149 {
		fmt.Fprintf(&table, "%d.%d,%d,%d,%d\n", i*7%11, i, i*i%13, i%5-i%3, i%3)
	}
	f := newFolder(t)
	f.Write("rows.csv", table.String())
	f.Write("job.toml", portableJob)
	return f
}

// A platform is a build of the command, the CPU that runs it and the kernel that it must use.
type platform struct {
	name, kernel string
	command      []string
}

func buildCommand(t *testing.T, env ...string) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "lockstep")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "../../cmd/lockstep")
	build.Env = slices.Concat(os.Environ(), env, []string{"CGO_ENABLED=0"})
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary
}

func (p platform) start(f folder, args ...string) *testbed.Process {
	return f.with("LOCKSTEP_KERNEL="+p.kernel).Start(p.command[0], slices.Concat(p.command[1:], args)...)
}

// trainOn starts the workers by hand, since an emulated `train` cannot run its own binary.
func trainOn(t *testing.T, coordinator platform, workers ...platform) ending {
	f := newPortableJob(t)
	p := coordinator.start(f, "coordinator", "job.toml", "--json", "--run", "run", "--min-workers", strconv.Itoa(len(workers)))
	address := p.Next("listening").Address
	for _, w := range workers {
		w.start(f, "worker", "--join", address, "--name", w.name, "--threads", "2")
	}
	o := p.Succeed()
	// A slow worker's share may go to the others, but the audit still has it compute, and would end the run on other bits.
	assert.True(t, slices.ContainsFunc(o.Events("step"), func(e testbed.Event) bool { return e.Workers >= min(2, len(workers)) }),
		"no step was shared")
	return f.ending("run", o)
}

func TestPortableJobHasTheRecordedBitsOnEveryCPU(t *testing.T) {
	for _, emulator := range []string{"qemu-aarch64", "qemu-x86_64"} {
		_, err := exec.LookPath(emulator)
		if err != nil && os.Getenv("CI") != "true" {
			t.Skip("needs Debian's qemu-user: ", err)
		}
		require.NoError(t, err)
	}
	want := newPortableJob(t).calm()
	assert.Equal(t, portableHash, want.hash)

	arm, v1, v3 := buildCommand(t, "GOARCH=arm64"), buildCommand(t, "GOAMD64=v1"), buildCommand(t, "GOAMD64=v3")
	platforms := []platform{
		{"arm64", "neon", []string{"qemu-aarch64", arm}},
		{"arm64-go", "go", []string{"qemu-aarch64", arm}},
		{"avx2", "avx2", []string{"qemu-x86_64", "-cpu", "Haswell", v1}},
		{"no-avx", "", []string{"qemu-x86_64", "-cpu", "Nehalem", v1}},
		{"v3", "", []string{v3}},
	}
	for _, p := range platforms {
		t.Run(p.name, func(t *testing.T) { assert.Equal(t, want, trainOn(t, p, p)) })
	}
	t.Run("mixed", func(t *testing.T) {
		// One native worker would do all the work before an emulated one had finished.
		platforms[len(platforms)-1].command = []string{"qemu-x86_64", "-cpu", "Haswell", v3}
		assert.Equal(t, want, trainOn(t, platform{command: []string{v1}}, platforms...))
	})
}
