package inputfile

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func opened(t *testing.T, size int) (*File, []byte) {
	t.Helper()
	data, path := make([]byte, size), filepath.Join(t.TempDir(), "data")
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // It cannot fail.
	require.NoError(t, os.WriteFile(path, data, 0o600))
	f, err := Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, f.Close()) })
	return f, data
}

func TestAnyRangeReadsAsFromMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{0, 1, pageBytes - 1, pageBytes, 3*pageBytes + 1, scanBytes, scanBytes + pageBytes + 7} {
		f, data := opened(t, size)
		assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256(data)), f.SHA256)
		assert.EqualValues(t, size, f.Size)
		for range 200 {
			offset, length := random.IntN(size+2), 1+random.IntN(4*pageBytes)
			if random.IntN(2) == 0 {
				offset -= offset % pageBytes
			}
			want, got := make([]byte, length), make([]byte, length)
			wantN, wantErr := bytes.NewReader(data).ReadAt(want, int64(offset))
			n, err := f.ReadAt(got, int64(offset))
			require.Equal(t, wantErr, err)
			require.Equal(t, want[:wantN], got[:n])
		}
	}
}

func TestOnlyThePagesThatDifferAreRefused(t *testing.T) {
	f, data := opened(t, 5*pageBytes+9)
	for _, at := range []int{0, 2*pageBytes + 5, len(data) - 1} {
		edited := slices.Clone(data)
		edited[at] ^= 1
		require.NoError(t, os.WriteFile(f.Path, edited, 0o600))
		_, err := f.ReadAt(make([]byte, 1), int64(at))
		assert.EqualError(t, err, f.Path+" has changed since the run began")
		_, err = f.ReadAt(make([]byte, len(data)), 0)
		assert.ErrorIs(t, err, ErrChanged)
		_, err = f.ReadAt(make([]byte, pageBytes), 3*pageBytes+1)
		assert.NoError(t, err)
		_, err = Confirm(f.file, f.Size, f.SHA256)
		assert.ErrorIs(t, err, ErrChanged)
	}

	require.NoError(t, os.WriteFile(f.Path, data[:len(data)-1], 0o600))
	_, err := f.ReadAt(make([]byte, 1), f.Size-1)
	assert.ErrorIs(t, err, ErrChanged)
	_, err = Confirm(f.file, f.Size, "")
	assert.ErrorIs(t, err, ErrChanged)

	require.NoError(t, os.WriteFile(f.Path, slices.Concat(data, []byte("more")), 0o600))
	again, err := Confirm(f.file, f.Size, f.SHA256)
	require.NoError(t, err)
	assert.NoError(t, iotest.TestReader(io.NewSectionReader(again, 0, again.Size), data))
}
