package store

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// From the failing operation on nothing reaches the disk, as after a kill or on a full disk.
func TestRunResumesAfterEachOperationFails(t *testing.T) {
	for failing := int64(1); ; failing++ {
		var count atomic.Int64
		dir := filepath.Join(t.TempDir(), "run")
		err := train(func(operation string, do func() error) error {
			if count.Add(1) >= failing {
				return errors.New("injected failure of " + operation)
			}
			return do()
		}, dir)
		if count.Load() < failing {
			require.NoError(t, err)
			require.Greater(t, failing, int64(25))
			return
		}
		require.NoError(t, train(realDisk, dir), "after %v", err)
		require.NoError(t, checkTrained(t, dir))
		files, err := os.ReadDir(filepath.Join(dir, checkpointFolder))
		require.NoError(t, err)
		require.Len(t, files, keptCheckpoints)
	}
}

func TestDamagedDatabaseGivesAnErrorOrTheRightAnswer(t *testing.T) {
	dir := trained(t)
	path := filepath.Join(dir, databaseFile)
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	refused := 0
	try := func(data []byte) {
		require.NoError(t, os.WriteFile(path, data, 0o600))
		readErr := checkTrained(t, dir)
		w, err := Open(dir, testJob)
		if err == nil {
			require.NoError(t, w.Close())
			require.NoError(t, readErr)
			return
		}
		refused++
		require.True(t, errors.Is(err, ErrCorrupt) || errors.Is(err, ErrNotARun), err)
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		require.True(t, slices.Equal(data, after))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for at := 0; at < 20*pageSize; at += pageSize {
		try(whole[:at])
		try(slices.Concat(whole[:at], make([]byte, pageSize), whole[at+pageSize:]))
		for i := range 40 {
			data := slices.Clone(whole)
			data[at+random.IntN([]int{16, 80, 80, pageSize}[i%4])] ^= 1 << random.IntN(8)
			try(data)
		}
	}
	require.Greater(t, refused, 100)
}

func TestDamagedCheckpointFallsBackToTheOlder(t *testing.T) {
	dir := trained(t)
	files, err := filepath.Glob(filepath.Join(dir, checkpointFolder, "*"))
	require.NoError(t, err)
	r, err := Read(dir)
	require.NoError(t, err)
	for i, step := range []int64{600, 400} {
		c, _, err := r.LoadCheckpoint()
		require.NoError(t, err)
		require.Equal(t, step, c.Step)
		require.Equal(t, checkpointAt(step).WeightsSHA256(), c.WeightsSHA256())
		data, err := os.ReadFile(files[1-i])
		require.NoError(t, err)
		data[len(data)-1] ^= 1
		require.NoError(t, os.WriteFile(files[1-i], data, 0o600))
	}
	_, _, err = r.LoadCheckpoint()
	require.ErrorIs(t, err, ErrCorrupt)
}
