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

// readThrough reads all of a file of ten and a half blocks as a new worker would, and counts the fetches.
func readThrough(t *testing.T, dir string, limit int64) (fetches int) {
	t.Helper()
	data := bytes.Repeat([]byte("1234567"), transport.BlockBytes*3/2)
	input := &remoteInput{
		input: store.Input{SHA256: "../abc", Size: int64(len(data))},
		cache: NewCache(dir, limit, slog.New(slog.DiscardHandler)),
		fetch: func(_ string, block int64) ([]byte, error) {
			fetches++
			rest := data[block*transport.BlockBytes:]
			return rest[:min(len(rest), transport.BlockBytes)], nil
		},
	}
	got, err := io.ReadAll(io.NewSectionReader(input, 0, int64(len(data))))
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
