package data

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/data/encode"
)

// useCache returns a function that lists the entries. An empty home means that there is no cache folder.
func useCache(t *testing.T, home string) (entries func() []string) {
	for _, variable := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(variable, home)
	}
	return func() []string {
		folder, err := os.UserCacheDir()
		require.NoError(t, err)
		paths, err := filepath.Glob(filepath.Join(folder, "lockstep", "rows", "*.rows"))
		require.NoError(t, err)
		return paths
	}
}

// A countedFile counts the bytes that are read of it.
type countedFile struct {
	io.ReaderAt
	read atomic.Int64
}

func (c *countedFile) ReadAt(p []byte, at int64) (int, error) {
	n, err := c.ReaderAt.ReadAt(p, at)
	c.read.Add(int64(n))
	return n, err
}

func counted(content string) (File, *countedFile) {
	c := &countedFile{ReaderAt: strings.NewReader(content)}
	return File{Name: "t", Content: io.NewSectionReader(c, 0, int64(len(content))), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(content)))}, c
}

// largeConfigs are just too large to stay in memory. The table has every list of an entry.
func largeConfigs(t *testing.T) map[string]func() (Config, *countedFile) {
	const rows, numbers = 11_000, 200
	header := "note,user,w,y"
	for i := range numbers {
		header += fmt.Sprint(",x", i)
	}
	table := generate(header, rows, func(i int) string {
		return fmt.Sprintf("the words of row %d,u%d,%d,%d", i, i%50, i%3, i%2) + strings.Repeat(fmt.Sprint(",", i%7), numbers)
	})
	pixels := make([]byte, 9<<20)
	for i := range pixels {
		pixels[i] = byte(i % 251)
	}
	array := idx(t, idxBytes, pixels, 9, 1024, 1024)
	return map[string]func() (Config, *countedFile){
		"table": func() (Config, *countedFile) {
			f, c := counted(table)
			return Config{Train: []File{f}, Options: Options{Target: "y", Weight: "w", Columns: map[string]string{"user": "embedding"}}, ValidationFraction: 0.2}, c
		},
		"array": func() (Config, *countedFile) {
			f, c := counted(array)
			return Config{Train: []File{f}, TrainLabels: oneFile("y", idx(t, idxBytes, []byte{0, 1, 1, 0, 1, 0, 0, 1, 1}, 9)), ValidationFraction: 0.2}, c
		},
	}
}

func requireSameRows(t *testing.T, want, got *Dataset) {
	t.Helper()
	for _, sets := range [][2]Set{{want.Train, got.Train}, {want.Validation, got.Validation}} {
		a, b := gather(sets[0]), gather(sets[1])
		require.True(t, slices.Equal(a.Features, b.Features) && slices.Equal(a.Words, b.Words) && slices.Equal(a.WordSplits, b.WordSplits))
		require.True(t, slices.Equal(a.Labels, b.Labels) && slices.Equal(a.Weights, b.Weights) && slices.EqualFunc(a.IDs, b.IDs, slices.Equal))
	}
}

func TestWhereTheRowsAreKeptChangesNothing(t *testing.T) {
	for name, configure := range largeConfigs(t) {
		t.Run(name, func(t *testing.T) {
			loadAs := func(change func(*Config)) (*Dataset, int64) {
				config, file := configure()
				change(&config)
				d, err := Load(config)
				require.NoError(t, err)
				return d, file.read.Load()
			}
			same := func(*Config) {}
			useCache(t, "")
			held, _ := loadAs(same)
			require.False(t, held.Train.features.IsMapped())
			require.Contains(t, notesOf(held), "each worker holds the rows in its memory")

			entries := useCache(t, t.TempDir())
			first, _ := loadAs(same)
			require.True(t, first.Train.features.IsMapped())
			requireSameRows(t, held, first)
			stored, err := json.Marshal(first.Encoder)
			require.NoError(t, err)
			follow := func(c *Config) { c.Stored = string(stored) }
			second, read := loadAs(same)
			requireSameRows(t, held, second)
			assert.Equal(t, first.Notes, second.Notes)
			worker, workerRead := loadAs(follow)
			requireSameRows(t, held, worker)
			assert.Zero(t, read+workerRead, "neither reads the file")

			other, _ := loadAs(func(c *Config) { c.Seed = 1 })
			assert.NotEqual(t, held.Train.rows, other.Train.rows)

			for _, path := range entries() {
				content, err := os.ReadFile(path)
				require.NoError(t, err)
				content[len(content)/3] ^= 1
				require.NoError(t, errors.Join(os.Remove(path), os.WriteFile(path, content, 0o600)))
			}
			mended, read := loadAs(follow)
			requireSameRows(t, held, mended)
			assert.Positive(t, read)
		})
	}
}

func TestWorkersThatStartTogetherEncodeOnce(t *testing.T) {
	configure := largeConfigs(t)["array"]
	entries := useCache(t, t.TempDir())
	var workers sync.WaitGroup
	var read atomic.Int64
	for range 3 {
		workers.Go(func() {
			config, file := configure()
			_, err := Load(config)
			assert.NoError(t, err)
			read.Add(file.read.Load())
		})
	}
	workers.Wait()
	assert.Less(t, read.Load(), int64(10<<20))
	assert.Len(t, entries(), 2, "the features, and the decisions")
}

func TestAnEntryThatIsCutShortInUseIsAnError(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let a mapped file be cut")
	}
	config, _ := largeConfigs(t)["array"]()
	entries := useCache(t, t.TempDir())
	d, err := Load(config)
	require.NoError(t, err)
	for _, path := range entries() {
		require.NoError(t, os.Truncate(path, 0))
	}
	assert.ErrorContains(t, d.Train.Gather(new(encode.Batch), []int32{0}), "was cut short while in use")
}
