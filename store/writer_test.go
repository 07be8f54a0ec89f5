package store

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

var testJob = Job{Program: "test", Replicas: 2, Steps: 600, Settings: []byte(`{"optimizer":{"lr":1e-3}}`)}

var testResult = Result{Step: 600, Metrics: map[string]float64{"a": math.Inf(1)}}

func pointAt(tag string, step int64) summary.Point {
	return summary.Point{Tag: tag, Step: step, Collections: []string{"default"}, Value: summary.ScalarValue(float64(step) / 7)}
}

func checkpointAt(step int64) Checkpoint {
	return Checkpoint{step, map[string]tensor.Tensor{"w": tensor.Scalar(step), "moment": tensor.Scalar(-step)}, []string{"w"}}
}

// train resumes the run in dir and finishes it, with three checkpoints.
func train(d disk, dir string) error {
	w, err := open(d, dir, testJob)
	if err != nil {
		return err
	}
	c, _, err := w.LoadCheckpoint()
	if err == nil {
		err = w.Rewind(c.Step)
	}
	for step := c.Step + 1; step <= 600 && err == nil; step++ {
		err = w.Append(pointAt("a", step), pointAt("b", step))
		switch {
		case err != nil:
		case step == 600:
			err = w.SaveCheckpoint(checkpointAt(step), &testResult)
		case step%200 == 0:
			err = w.SaveCheckpoint(checkpointAt(step), nil)
		case step == 350:
			err = w.Flush()
		}
	}
	if closeErr := w.Close(); err == nil {
		return closeErr
	}
	return err
}

func trained(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, train(realDisk, dir))
	return dir
}

// checkTrained fails the test on a wrong answer, and returns an error that reading gave.
func checkTrained(t *testing.T, dir string) error {
	r, err := Read(dir)
	if err != nil {
		return err
	}
	stored, err := r.Describe()
	if err != nil {
		return err
	}
	require.Equal(t, &testResult, stored.Result)
	tags, err := r.Tags()
	if err != nil {
		return err
	}
	require.Len(t, tags, 2)
	for _, tag := range tags {
		require.Equal(t, Tag{tag.Name, summary.KindScalar, []string{"default"}, 600, 600, pointAt("a", 600).Value}, tag)
		var step int64
		for p, err := range r.Points(tag.Name, 0, math.MaxInt64) {
			if err != nil {
				return err
			}
			if step++; p.Step != step || p.Value != pointAt("a", step).Value {
				t.Fatalf("step %d is %v", step, p)
			}
		}
		require.EqualValues(t, 600, step)
	}
	return nil
}

func TestRewindThenAppendRewritesTheSamePoints(t *testing.T) {
	w, err := Open(t.TempDir(), testJob)
	require.NoError(t, err)
	const last = 100_000 // three levels of pages, and several pages of points
	for _, back := range []int64{0, last - 1, 83, 0, 51_000} {
		require.NoError(t, w.Rewind(back))
		for step := back + 1; step <= last && err == nil; step++ {
			err = w.Append(pointAt("a", step))
		}
		require.NoError(t, err)
		require.NoError(t, w.Flush())
	}
	require.ErrorContains(t, w.Append(pointAt("a", 5)), "step 5 does not come after step 100000")
	require.NoError(t, w.Close())
	require.ErrorIs(t, w.Flush(), ErrClosed)

	w, err = Open(w.dir, testJob)
	require.NoError(t, err)
	r, err := w.Reader()
	require.NoError(t, err)
	for _, span := range [][2]int64{{1, last}, {83, 84}, {84, 84}, {last, last}, {9, 8}} {
		next := span[0]
		for p, err := range r.Points("a", span[0], span[1]) {
			if err != nil || p.Step != next || p.Value != pointAt("a", next).Value {
				t.Fatalf("step %d is %v, %v", next, p, err)
			}
			next++
		}
		require.Equal(t, span[1]+1, next)
	}
	require.NoError(t, w.Close())
	info, err := os.Stat(filepath.Join(w.dir, databaseFile))
	require.NoError(t, err)
	require.Less(t, info.Size(), int64(40*last))
}

func TestOnlyTheLengthMayChange(t *testing.T) {
	dir, job := trained(t), testJob
	for _, steps := range []int64{700, 600} {
		job.Steps, job.Settings = steps, []byte(`{"optimizer": {"lr": 0.001}}`)
		w, err := Open(dir, job)
		require.NoError(t, err)
		_, finished := w.Result()
		require.Equal(t, steps == 600, finished)
		_, err = Open(dir, job)
		require.ErrorIs(t, err, ErrLocked)
		require.NoError(t, w.Append(pointAt("c", 601)))
		require.NoError(t, w.Rewind(steps))
		require.NoError(t, w.Close())
	}
	require.NoError(t, checkTrained(t, dir))
	job.Steps, job.Settings = 10, []byte(`{"optimizer":{"lr":0.01}}`)
	_, err := Open(dir, job)
	var changed *JobChangedError
	require.ErrorAs(t, err, &changed)
	require.Equal(t, []string{"optimizer.lr: 0.001, now 0.01", "steps: 600, now 10, but the run has reached step 600"}, changed.Differences)
}

func TestOtherFoldersAreRefusedUntouched(t *testing.T) {
	for name, want := range map[string]error{"notes.txt": ErrNotARun, databaseFile: ErrCorrupt} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o600))
		_, err := Open(dir, testJob)
		require.ErrorIs(t, err, want)
		require.NoFileExists(t, filepath.Join(dir, lockFile))
	}
}

func TestNewerFormatIsRefusedByName(t *testing.T) {
	w, err := Open(t.TempDir(), testJob)
	require.NoError(t, err)
	require.NoError(t, w.flush(func(t tables, _ *manifest) error { return t.meta.putJSON(versionsKey, versions{Format: 2}) }))
	require.NoError(t, w.Close())
	_, err = Open(w.dir, testJob)
	require.ErrorIs(t, err, ErrNewerFormat)
	require.ErrorContains(t, err, "format 2")
	_, err = Read(w.dir)
	require.ErrorIs(t, err, ErrNewerFormat)
}
