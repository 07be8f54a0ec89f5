package store

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/lockstep/lockstep/summary"
)

func TestADatabaseDestroyedUnderItsWriterGivesErrorsAndCloses(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows refuses to cut a file that is mapped")
	}
	for name, contents := range map[string][]byte{"emptied": nil, "overwritten": make([]byte, initialSize)} {
		for _, readerFirst := range []bool{false, true} {
			dir := trained(t)
			w, err := Open(dir, testJob)
			require.NoError(t, err)
			reader, err := w.Reader()
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(filepath.Join(dir, databaseFile), contents, 0o600))
			if readerFirst {
				_, err = reader.Tags()
				require.ErrorIs(t, err, ErrCorrupt, name)
			}
			require.ErrorIs(t, errors.Join(w.Append(pointAt("a", 601)), w.Flush()), ErrCorrupt, name)
			_, err = reader.Tags()
			require.ErrorIs(t, err, ErrCorrupt, name)
			require.ErrorIs(t, w.Close(), ErrCorrupt, name)
		}
	}
}

func TestAWritersReaderIsClosedWithIt(t *testing.T) {
	w := opened(t, t.TempDir(), testJob)
	reader, err := w.Reader()
	require.NoError(t, err)
	require.NoError(t, w.Close())
	_, err = reader.Tags()
	require.ErrorIs(t, err, ErrClosed)
}

func TestOnlyAFailureToReadCountsAsDamage(t *testing.T) {
	untyped := errors.New("truncate: There is not enough space on the disk") // as bbolt words it on Windows
	require.NotErrorIs(t, openError(untyped, false), ErrCorrupt)
	require.ErrorIs(t, openError(errors.New("file size too small 4096"), true), ErrCorrupt)
}

func TestTheLongestTagHoldsTheLargestValues(t *testing.T) {
	dir, tag := t.TempDir(), strings.Repeat("t", summary.MaxTagLength)
	text, err := summary.TextValue(strings.Repeat("x", summary.MaxTextLength))
	require.NoError(t, err)
	w := opened(t, dir, testJob)
	require.NoError(t, w.Append(summary.Point{Tag: tag, Step: 1, Value: text}, summary.Point{Tag: tag, Step: 2, Value: text}))
	require.NoError(t, w.Close())
	reader, err := Read(dir)
	require.NoError(t, err)
	var steps []int64
	for point, err := range reader.Points(tag, 0, 2) {
		require.NoError(t, err)
		if point.Value == text {
			steps = append(steps, point.Step)
		}
	}
	require.Equal(t, []int64{1, 2}, steps)
}

// rewrite changes a run's database as another release might have written it.
func rewrite(t *testing.T, dir string, change func(*bolt.Tx, table) error) {
	t.Helper()
	db, err := bolt.Open(filepath.Join(dir, databaseFile), fileMode, nil)
	require.NoError(t, err)
	require.NoError(t, db.Update(func(tx *bolt.Tx) error { return change(tx, tablesFrom(tx.Bucket).meta) }))
	require.NoError(t, db.Close())
}
