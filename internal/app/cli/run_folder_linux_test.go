package cli_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (f folder) rename(from, to string) {
	f.T.Helper()
	require.NoError(f.T, os.Rename(filepath.Join(f.Path, from), filepath.Join(f.Path, to)))
}

func TestARunFollowsItsFolderAndAnotherMayTakeTheOldName(t *testing.T) {
	t.Parallel()
	f := newEpochJob(t)
	p := f.start("train", "job.toml", "--json", "--run", "first", "--set", endless, "--set", "checkpoint_every=10ms")
	p.Next("checkpoint")
	f.rename("first", "my run")
	other := f.start("train", "job.toml", "--json", "--run", "first", "--set", endless, "--set", "seed=1")
	other.Next("step")
	p.StepOn(1)
	p.Next("checkpoint")
	assert.Contains(t, f.run("status", "my run", "--json").Stdout(), `"state":"training"`)

	f.requireCalmEnding(p)
	assert.Regexp(t, `to resume: lockstep train --run '.*/my run'\n`, p.Wait().Stderr)
	f.run("verify", "my run")
	assert.Contains(t, f.run("status", "first", "--json").Stdout(), `"state":"training"`, "its live.json is still there")
}

func TestTheResultNamesAFolderThatWasRenamed(t *testing.T) {
	t.Parallel()
	f := newFolder(t).with(withOwnPrograms + "=1")
	binary, err := os.Executable()
	require.NoError(t, err)
	p := f.Start("sh", "-c", `exec "$0" train --run old --set trouble.kills=0 --set `+endless+` 2>&1`, binary)
	p.Says("Training")
	f.rename("old", "new")
	f.Write("stop", "")
	assert.Regexp(t, `run +/.*/new$`, p.Succeed().Stdout())
	assert.NoDirExists(t, filepath.Join(f.Path, "old"))
}

func TestARunWhoseFolderIsDeletedFails(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	p := f.start("train", "job.toml", "--json", "--run", "run", "--set", endless, "--set", "checkpoint_every=1h")
	p.Next("step")
	require.NoError(t, os.RemoveAll(filepath.Join(f.Path, "run")))
	o := p.Wait()
	assert.Equal(t, 1, o.Status)
	assert.Regexp(t, `lockstep: step \d+: run: the run's folder .* was removed`, o.Stderr)
	assert.Empty(t, o.Events("done"))
	assert.NoDirExists(t, filepath.Join(f.Path, "run"))
}

// setModes gives all files and folders under the folder these modes, and lets anyone reach it.
func (f folder) setModes(files, folders fs.FileMode) {
	f.T.Helper()
	require.NoError(f.T, os.Chmod(filepath.Dir(f.Path), 0o755))
	require.NoError(f.T, filepath.WalkDir(f.Path, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Chmod(path, map[bool]fs.FileMode{true: folders, false: files}[entry.IsDir()])
	}))
}

func TestAFinishedRunThatIsReadOnlyGivesItsResult(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	want := f.run("train", "job.toml", "--json", "--run", "run").Done()
	require.NoError(t, os.CopyFS(filepath.Join(f.Path, "without lock"), os.DirFS(filepath.Join(f.Path, "run"))))
	require.NoError(t, os.Remove(filepath.Join(f.Path, "without lock", "run.lock")))
	f.setModes(0o444, 0o555)
	defer f.setModes(0o644, 0o755)
	reader := f.with(asNobody + "=1")
	for _, run := range []string{"run", "without lock"} {
		for _, command := range [][]string{{"train"}, {"train", "job.toml"}, {"coordinator", "job.toml"}} {
			got := reader.run(append(command, "--json", "--run", run)...).Done()
			got.Time = want.Time
			assert.Equal(t, want, got)
		}
		for set, cause := range map[string]string{"steps=30": "permission denied", "seed=1": "seed: 0, now 1"} {
			assert.Contains(t, reader.refusal(2, "train", "--run", run, "--set", set), cause)
		}
	}
}

func TestAFailingDiskIsNoBadInput(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	// Reading the start of this file gives an I/O error.
	const failing = "/proc/self/mem"
	require.NoError(t, os.Mkdir(filepath.Join(f.Path, "broken"), 0o777))
	require.NoError(t, os.Symlink(failing, filepath.Join(f.Path, "broken", "run.db")))
	for _, command := range [][]string{
		{"coordinator", "job.toml", "--run", "broken"}, {"train", "--run", "broken"}, {"status", "broken"},
		{"coordinator", "job.toml", "--run", "new", "--set", "data.train=" + failing}, {"coordinator", failing, "--run", "new"},
	} {
		assert.Contains(t, f.refusal(1, command...), syscall.EIO.Error(), command)
	}

	// A limit on a file's size stands in for a full disk. Under the larger, it is bbolt's first commit that fails.
	binary, err := os.Executable()
	require.NoError(t, err)
	for _, blocks := range []string{"1", "32"} {
		o := f.Start("sh", "-c", `ulimit -f $1; exec "$0" coordinator job.toml --run full`, binary, blocks).Wait()
		assert.Equal(t, 1, o.Status, o.Stderr)
		assert.Contains(t, o.Stderr, syscall.EFBIG.Error())
	}
}
