package replica

import (
	"bytes"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/store"
)

// readThrough reads all of a file of ten and a half blocks as a new worker would, and counts the fetches.
func readThrough(t *testing.T, dir string, limit int64) (fetches int) {
	t.Helper()
	data := bytes.Repeat([]byte("1234567"), wire.BlockBytes*3/2)
	input := &remoteInput{
		input: store.Input{SHA256: "../abc", Size: int64(len(data))},
		cache: newBlockCache(dir, limit, slog.New(slog.DiscardHandler)),
		fetch: func(request *pb.FetchRequest) ([]byte, error) {
			fetches++
			rest := data[request.GetBlock()*wire.BlockBytes:]
			return rest[:min(len(rest), wire.BlockBytes)], nil
		},
	}
	got, err := io.ReadAll(io.NewSectionReader(input, 0, int64(len(data))))
	require.NoError(t, err)
	require.True(t, bytes.Equal(data, got))
	return fetches
}

func TestTheCacheOutlivesAWorkerAndMendsItself(t *testing.T) {
	dir := t.TempDir()
	assert.Equal(t, 11, readThrough(t, dir, defaultCacheBytes))
	assert.Equal(t, 0, readThrough(t, dir, defaultCacheBytes))

	blocks, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	require.NoError(t, os.Truncate(blocks[0], 5))
	require.NoError(t, os.WriteFile(blocks[1], make([]byte, checksumBytes+wire.BlockBytes), 0o600))
	assert.Equal(t, 2, readThrough(t, dir, defaultCacheBytes))
}

func TestTheCacheKeepsToItsLimitAndToItsOwnFiles(t *testing.T) {
	dir := t.TempDir()
	notes := filepath.Join(dir, "notes.block")
	require.NoError(t, os.WriteFile(notes, []byte("mine"), 0o600))
	readThrough(t, dir, 3*wire.BlockBytes)
	blocks, err := filepath.Glob(filepath.Join(dir, "*-*"+blockSuffix))
	require.NoError(t, err)
	assert.Contains(t, []int{2, 3}, len(blocks))
	assert.FileExists(t, notes)
}

func TestACacheThatCannotBeWrittenOnlyCostsTime(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	assert.Equal(t, 11, readThrough(t, file, defaultCacheBytes))
}

func TestALowerLimitShrinksACacheThatIsOnlyRead(t *testing.T) {
	dir := t.TempDir()
	readThrough(t, dir, defaultCacheBytes)
	newBlockCache(dir, 1, slog.New(slog.DiscardHandler)).open()
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}
