package inputs

import (
	"bytes"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/store"
)

// roomy is a limit that these tests never reach.
const roomy = 1 << 30

// data is ten and a half blocks, less a part of a page.
var data = bytes.Repeat([]byte("1234567"), transport.BlockBytes*3/2-1)

// openRemote opens the data as a new worker would, and counts the fetches.
func openRemote(dir string, limit int64, fetches *int) *remoteInput {
	return &remoteInput{
		input: store.Input{SHA256: "../abc", Size: int64(len(data))},
		cache: NewCache(dir, limit, slog.New(slog.DiscardHandler)),
		fetch: func(_ string, block int64) ([]byte, error) {
			*fetches++
			rest := data[block*transport.BlockBytes:]
			return rest[:min(len(rest), transport.BlockBytes)], nil
		},
	}
}

func readThrough(t *testing.T, dir string, limit int64) (fetches int) {
	t.Helper()
	got, err := io.ReadAll(io.NewSectionReader(openRemote(dir, limit, &fetches), 0, int64(len(data))))
	require.NoError(t, err)
	require.True(t, bytes.Equal(data, got))
	return fetches
}

func TestTheCacheOutlivesAWorkerAndMendsItself(t *testing.T) {
	dir := t.TempDir()
	assert.Equal(t, 11, readThrough(t, dir, roomy))
	assert.Equal(t, 0, readThrough(t, dir, roomy))

	blocks, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	require.NoError(t, os.Truncate(blocks[0], 5))
	require.NoError(t, os.WriteFile(blocks[1], make([]byte, checksumBytes+transport.BlockBytes), 0o600))
	assert.Equal(t, 2, readThrough(t, dir, roomy))
}

func TestScatteredReadsNeedOnlyTheirOwnPages(t *testing.T) {
	dir, fetches := t.TempDir(), 0
	readThrough(t, dir, roomy)
	input := openRemote(dir, roomy, &fetches)
	read := func(offset, size int) {
		got := make([]byte, size)
		_, err := input.ReadAt(got, int64(offset))
		require.NoError(t, err)
		require.Equal(t, data[offset:][:size], got)
	}
	damaged := input.cache.path(blockKey{input.input.SHA256, 3})
	stored, err := os.ReadFile(damaged)
	require.NoError(t, err)
	stored[len(stored)-1]++
	require.NoError(t, os.WriteFile(damaged, stored, 0o600))

	read(3*transport.BlockBytes+pageBytes-1, 784)
	read(len(data)-10, 10)
	read(transport.BlockBytes-5, 3*pageBytes)
	assert.Zero(t, fetches)
	read(4*transport.BlockBytes-pageBytes, 1)
	assert.Equal(t, 1, fetches)
}

func TestTheCacheKeepsToItsLimitAndToItsOwnFiles(t *testing.T) {
	dir := t.TempDir()
	notes := filepath.Join(dir, "notes.block")
	require.NoError(t, os.WriteFile(notes, []byte("mine"), 0o600))
	readThrough(t, dir, 3*transport.BlockBytes)
	blocks, err := filepath.Glob(filepath.Join(dir, "*-*"+blockSuffix))
	require.NoError(t, err)
	assert.Contains(t, []int{2, 3}, len(blocks))
	assert.FileExists(t, notes)
}

func TestACacheThatCannotBeWrittenOnlyCostsTime(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	assert.Equal(t, 11, readThrough(t, file, roomy))
}

func TestALowerLimitShrinksACacheThatIsOnlyRead(t *testing.T) {
	dir := t.TempDir()
	readThrough(t, dir, roomy)
	NewCache(dir, 1, slog.New(slog.DiscardHandler)).open()
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}
