//go:build unix

package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// underWay returns a run in dir that has points and a checkpoint.
func underWay(t *testing.T, dir string) *Writer {
	t.Helper()
	w, err := Open(dir, testJob)
	require.NoError(t, err)
	t.Cleanup(func() { _ = w.Close() })
	require.NoError(t, advance(w, 1, 200))
	require.NoError(t, w.SaveCheckpoint(checkpointAt(200), nil))
	return w
}

func advance(w *Writer, from, to int64) (err error) {
	for step := from; step <= to && err == nil; step++ {
		err = w.Append(pointAt("a", step), pointAt("b", step))
	}
	return err
}

func finish(w *Writer) error {
	return errors.Join(advance(w, 201, 600), w.SaveCheckpoint(checkpointAt(600), &testResult), w.Close())
}

// requireCheckpoints checks that the run is finished, and lists these steps' checkpoints, whole.
func requireCheckpoints(t *testing.T, dir string, want ...int64) {
	t.Helper()
	require.NoError(t, checkTrained(t, dir))
	reader, err := Read(dir)
	require.NoError(t, err)
	run, err := reader.Describe()
	require.NoError(t, err)
	var steps []int64
	for _, file := range run.Checkpoints {
		c, err := file.Load(dir)
		require.NoError(t, err)
		steps = append(steps, c.Step)
	}
	require.Equal(t, want, steps)
}

func TestARunFollowsItsFolderAndLeavesTheOldNameAlone(t *testing.T) {
	top := t.TempDir()
	dir, moved := filepath.Join(top, "runs", "a"), filepath.Join(top, "kept", "b")
	w := underWay(t, dir)
	require.NoError(t, os.Rename(dir, filepath.Join(top, "runs", "b")))
	require.NoError(t, os.Rename(filepath.Join(top, "runs"), filepath.Join(top, "kept")))
	require.NoError(t, train(realDisk, dir))

	c, _, err := w.LoadCheckpoint()
	require.NoError(t, err)
	assert.EqualValues(t, 200, c.Step)
	require.NoError(t, finish(w))
	requireCheckpoints(t, moved, 200, 600)
	requireCheckpoints(t, dir, 400, 600)
}

func TestARunThatCannotBeOpenedIsNeverFinished(t *testing.T) {
	for name, harm := range map[string]func(dir string) error{
		"the folder is removed": os.RemoveAll,
		"another run takes its place": func(dir string) error {
			return errors.Join(os.RemoveAll(dir), train(realDisk, dir))
		},
		"run.db is removed": func(dir string) error { return os.Remove(filepath.Join(dir, databaseFile)) },
		"run.db is replaced by a copy": func(dir string) error {
			path := filepath.Join(dir, databaseFile)
			data, err := os.ReadFile(path)
			return errors.Join(err, os.WriteFile(path+".copy", data, 0o600), os.Rename(path+".copy", path))
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, write := range []func(*Writer) error{
				func(w *Writer) error { return errors.Join(advance(w, 201, 201), w.Flush()) },
				func(w *Writer) error { return w.SaveCheckpoint(checkpointAt(600), &testResult) },
			} {
				dir := filepath.Join(t.TempDir(), "run")
				w := underWay(t, dir)
				require.NoError(t, harm(dir))
				before, _ := filepath.Glob(filepath.Join(dir, "*"))
				assert.ErrorIs(t, write(w), errRemoved)
				after, _ := filepath.Glob(filepath.Join(dir, "*"))
				assert.Equal(t, before, after)
			}
		})
	}
}

func TestARunWhoseOldPointsWereDamagedIsNotFinished(t *testing.T) {
	dir := t.TempDir()
	w := underWay(t, dir)
	path := filepath.Join(dir, databaseFile)
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	value, err := pointAt("a", 3).Value.MarshalBinary()
	require.NoError(t, err)
	require.Contains(t, string(data), string(value))
	require.NoError(t, os.WriteFile(path, bytes.ReplaceAll(data, value, make([]byte, len(value))), 0o600))
	assert.ErrorIs(t, finish(w), ErrCorrupt)
}

func TestARunOutlivesTheLossOfItsCheckpoints(t *testing.T) {
	dir := t.TempDir()
	w := underWay(t, dir)
	require.NoError(t, os.RemoveAll(filepath.Join(dir, checkpointFolder)))
	require.NoError(t, finish(w))
	requireCheckpoints(t, dir, 600)
}

func TestCheckpointsMayBeALinkToAnotherDisk(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Join(top, "run")
	require.NoError(t, underWay(t, dir).Close())
	require.NoError(t, os.Rename(filepath.Join(dir, checkpointFolder), filepath.Join(top, "disk")))
	require.NoError(t, os.Symlink("../disk", filepath.Join(dir, checkpointFolder)))
	require.NoError(t, train(realDisk, dir))
	requireCheckpoints(t, dir, 400, 600)
}
