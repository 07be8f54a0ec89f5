package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

const withSecret = "LOCKSTEP_SECRET=the secret of this test"

// serveElsewhere starts a coordinator whose data is at no path that a worker could open, as on another machine.
func serveElsewhere(t *testing.T, args ...string) (coordinator *testbed.Process, address string) {
	t.Helper()
	f := newSmallJob(t).with(withSecret)
	coordinator = f.start(append([]string{"coordinator", "job.toml", "--run", "run", "--json"}, args...)...)
	address = coordinator.Next("listening").Address
	require.NoError(t, os.Rename(filepath.Join(f.Path, "rows.csv"), filepath.Join(f.Path, "moved.csv")))
	return coordinator, address
}

func TestAWorkerInAnEmptyFolderFetchesTheDataWhateverItsCache(t *testing.T) {
	t.Parallel()
	want := newSmallJob(t).run("train", "job.toml", "--json").Done().Hash
	for name, c := range map[string]struct {
		home, flags, blocks string
		warns               bool
	}{
		"in its home":           {home: t.TempDir()},
		"with no home":          {warns: true},
		"with an unusable home": {home: os.DevNull, warns: true},
		"in a chosen folder":    {flags: "--cache-dir kept --cache-size 1.5mb", blocks: "kept/*.block"},
		"with no room":          {flags: "--cache-dir kept --cache-size 0"},
	} {
		t.Run(name, func(t *testing.T) {
			coordinator, address := serveElsewhere(t)
			f := newFolder(t).with(withSecret, "HOME="+c.home, "XDG_CACHE_HOME=")
			o := f.run(append([]string{"worker", "--join", address}, strings.Fields(c.flags)...)...)
			assert.Equal(t, want, coordinator.Succeed().Done().Hash)
			assert.Contains(t, o.Stderr, "reading an input from the coordinator")
			assert.Equal(t, c.warns, strings.Contains(o.Stderr, "not being cached"), o.Stderr)
			blocks, err := filepath.Glob(filepath.Join(f.Path, "kept", "*.block"))
			require.NoError(t, err)
			assert.Equal(t, c.blocks != "", len(blocks) > 0)
		})
	}
}

func TestAWorkerUsesACopyInItsFolderOnlyIfItIsTheSame(t *testing.T) {
	t.Parallel()
	for table, fetches := range map[string]bool{smallTable: false, strings.Replace(smallTable, "0.5", "0.6", 1): true} {
		coordinator, address := serveElsewhere(t)
		f := newFolder(t).with(withSecret)
		f.Write("rows.csv", table)
		o := f.run("worker", "--join", address, "--cache-dir", "kept")
		assert.Equal(t, fetches, strings.Contains(o.Stderr, "reading an input from the coordinator"), o.Stderr)
		coordinator.Succeed()
	}
}

func TestTheRunWaitsForItsWorkersAndOneTooManyIsToldThatItIsASpare(t *testing.T) {
	t.Parallel()
	// Go derives GOMAXPROCS from a container's limit, unless the variable sets it.
	f := newSmallJob(t).with("GOMAXPROCS=3")
	coordinator := f.start("coordinator", "job.toml", "--run", "run", "--json", "--set", "replicas=1", "--min-workers", "2")
	address := coordinator.Next("listening").Address
	first := f.start("worker", "--join", address)
	coordinator.Next("worker_joined")
	second := f.start("worker", "--join", address)
	coordinator.Next("worker_joined")
	assert.Equal(t, 1, coordinator.Next("step").Step)
	outcome := coordinator.Succeed()
	assert.Contains(t, outcome.Stderr, "2 workers to join (1 so far)")
	require.Len(t, outcome.Events("worker_spare"), 1)
	spare := outcome.Events("worker_spare")[0]
	assert.Contains(t, spare.Reason, "every replica has a host")
	assert.Contains(t, outcome.Stderr, spare.Name+" is a spare: "+spare.Reason)
	assert.Contains(t, second.Succeed().Stderr, "this worker is a spare: "+spare.Reason)
	assert.Regexp(t, `(?m)^spare +why\n\S+ +every replica has a host`, f.run("status", "run").Stdout())
	assert.Contains(t, f.run("status", "run", "--json").Stdout(), `"role":"spare","why_spare":"every replica has a host`)
	log := first.Succeed().Stderr
	assert.NotContains(t, log, "is a spare")
	assert.Contains(t, log, "threads=3")
}

func TestBothSidesSayWhyAProgramIsRefused(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.Write("job.toml", "steps = 2\n\n[idle]\n")
	extended := f.with(withOwnPrograms + "=1")
	coordinator := extended.start("coordinator", "job.toml", "--run", "run", "--json")
	address := coordinator.Next("listening").Address
	refused := f.start("worker", "--join", address, "--name", "plain").Wait()
	assert.Equal(t, 1, refused.Status)
	assert.Contains(t, refused.Stderr, `this binary has no program "idle"`)
	extended.run("worker", "--join", address)
	assert.Contains(t, coordinator.Succeed().Stderr, `plain left: refused: this binary has no program "idle"`)
}
