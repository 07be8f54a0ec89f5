package store

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// leaveStale makes a run whose next trainer must clear up, rewind, and do without its newest checkpoint.
func leaveStale(t *testing.T, dir string) {
	t.Helper()
	require.NoError(t, train(realDisk, dir))
	files, err := filepath.Glob(filepath.Join(dir, checkpointFolder, "*"))
	require.NoError(t, err)
	require.NoError(t, os.Truncate(files[1], 10))
	require.NoError(t, os.WriteFile(filepath.Join(dir, checkpointFolder, newCheckpointFile), []byte("half"), 0o600))
}

func leaveHalfMade(t *testing.T, dir string) {
	t.Helper()
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, newDatabaseFile), []byte("half"), 0o600))
}

func TestRunResumesAfterEachOperationFails(t *testing.T) {
	for name, start := range map[string]struct {
		prepare    func(*testing.T, string)
		operations []string
	}{
		"new":       {func(*testing.T, string) {}, []string{"commit", "create", "mkdir", "remove", "rename", "sync", "write"}},
		"half made": {leaveHalfMade, []string{"commit", "create", "mkdir", "remove", "rename", "sync", "write"}},
		"stale":     {leaveStale, []string{"commit", "create", "remove", "rename", "sync", "write"}},
	} {
		for _, f := range []fault{{lasts: true}, {lasts: true, takesEffect: true}, {}} {
			t.Run(fmt.Sprintf("%s %+v", name, f), func(t *testing.T) {
				t.Parallel()
				require.Equal(t, start.operations, failInTurn(t, start.prepare, f))
			})
		}
	}
}

type fault struct {
	lasts       bool // nothing later reaches the disk, as after a kill or on a full disk
	takesEffect bool // the operation is done all the same, as when only its sync fails
}

// failInTurn returns the kinds of operation that it has failed.
func failInTurn(t *testing.T, prepare func(*testing.T, string), f fault) []string {
	t.Helper()
	injected, kinds := errors.New("injected failure"), map[string]bool{}
	for failing := int64(1); ; failing++ {
		var count atomic.Int64
		var failed string
		dir := filepath.Join(t.TempDir(), "run")
		prepare(t, dir)
		err := train(func(operation string, do func() error) error {
			switch n := count.Add(1); {
			case n == failing:
				if failed = operation; f.takesEffect {
					return errors.Join(injected, do())
				}
				return injected
			case n > failing && f.lasts:
				return injected
			}
			return do()
		}, dir)
		if count.Load() < failing {
			require.NoError(t, err)
			return slices.Sorted(maps.Keys(kinds))
		}
		if kinds[failed] = true; failed != "remove" { // a file that stays does no harm
			require.ErrorIs(t, err, injected, "operation %d, a %s", failing, failed)
		}
		require.NoError(t, train(realDisk, dir), "after operation %d, a %s", failing, failed)
		require.NoError(t, checkTrained(t, dir))
		w := opened(t, dir, testJob)
		c, _, err := w.LoadCheckpoint()
		require.NoError(t, errors.Join(err, w.Close()))
		require.Equal(t, checkpointAt(600).WeightsSHA256(), c.WeightsSHA256())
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
	w := opened(t, dir, testJob)
	for i, step := range []int64{600, 400} {
		c, _, err := w.LoadCheckpoint()
		require.NoError(t, err)
		require.Equal(t, step, c.Step)
		require.Equal(t, checkpointAt(step).WeightsSHA256(), c.WeightsSHA256())
		data, err := os.ReadFile(files[1-i])
		require.NoError(t, err)
		data[len(data)-1] ^= 1
		require.NoError(t, os.WriteFile(files[1-i], data, 0o600))
	}
	_, _, err = w.LoadCheckpoint()
	require.ErrorIs(t, err, ErrCorrupt)
}
