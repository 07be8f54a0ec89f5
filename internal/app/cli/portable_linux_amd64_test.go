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
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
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
	emulator     []string
	binary       func() string
}

func buildCommand(t *testing.T, env ...string) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "lockstep")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "../../../cmd/lockstep")
	build.Env = slices.Concat(os.Environ(), env, []string{"CGO_ENABLED=0"})
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary
}

func (p platform) start(f folder, args ...string) *testbed.Process {
	command := slices.Concat(p.emulator, []string{p.binary()}, args)
	return f.with("LOCKSTEP_KERNEL="+p.kernel).Start(command[0], command[1:]...)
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
	testbed.Need(t, "qemu-aarch64", "qemu-x86_64")
	want := newPortableJob(t).calm()
	assert.Equal(t, portableHash, want.hash)

	// Each is built when it is first needed, so that -run can spare the others.
	builder := func(env string) func() string { return sync.OnceValue(func() string { return buildCommand(t, env) }) }
	arm, v1, v3 := builder("GOARCH=arm64"), builder("GOAMD64=v1"), builder("GOAMD64=v3")
	haswell := []string{"qemu-x86_64", "-cpu", "Haswell"}
	platforms := []platform{
		{"arm64", "neon", []string{"qemu-aarch64"}, arm},
		{"arm64-go", "go", []string{"qemu-aarch64"}, arm},
		{"avx2", "avx2", haswell, v1},
		{"no-avx", "", []string{"qemu-x86_64", "-cpu", "Nehalem"}, v1},
		{"v3", "", nil, v3},
	}
	for _, p := range platforms {
		t.Run(p.name, func(t *testing.T) { assert.Equal(t, want, trainOn(t, p, p)) })
	}
	t.Run("mixed", func(t *testing.T) {
		// One native worker would do all the work before an emulated one had finished.
		platforms[len(platforms)-1].emulator = haswell
		assert.Equal(t, want, trainOn(t, platform{binary: v1}, platforms...))
	})
}
