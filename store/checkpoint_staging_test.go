package store

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/checkpointfile"
	"github.com/lockstep/lockstep/tensor"
)

func streamOf(t *testing.T, c Checkpoint) *bytes.Buffer {
	var stream bytes.Buffer
	require.NoError(t, checkpointfile.Write(&stream, c.Step, c.State, c.Weights))
	return &stream
}

func checkpointFiles(t *testing.T, dir string) []string {
	files, err := filepath.Glob(filepath.Join(dir, checkpointFolder, "*"))
	require.NoError(t, err)
	return files
}

func TestALargeCheckpointPassesThroughLittleMemory(t *testing.T) {
	dir := t.TempDir()
	w, c := opened(t, dir, testJob), checkpointAt(600)
	large, err := tensor.Zeros(tensor.Uint8, 16<<20)
	require.NoError(t, err)
	c.State["large"], c.Weights = large, []string{"w", "large"}
	stream, folder := streamOf(t, c), checkpointfile.OfWriter(w)
	size := stream.Len()

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	staged, err := folder.Stage(stream)
	require.NoError(t, err)
	sum, err := staged.WeightsSHA256()
	require.NoError(t, err)
	require.NoError(t, staged.Publish((*checkpointfile.Result)(&testResult)))
	staged.Discard()
	file, found, err := folder.OpenNewest()
	runtime.ReadMemStats(&after)
	require.NoError(t, errors.Join(err, file.Close()))

	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(2<<20))
	require.Equal(t, c.WeightsSHA256(), sum)
	require.Equal(t, []any{true, c.Step, int64(size)}, []any{found, file.Step, file.Size})
	_, finished := w.Result()
	require.True(t, finished)
	streamed := checkpointFiles(t, dir)
	require.NoError(t, w.SaveCheckpoint(c, nil))
	require.Equal(t, streamed, checkpointFiles(t, dir), "a file's name has its checksum")
}

func TestTheRunGoesOnWhileACheckpointIsStaged(t *testing.T) {
	dir := trained(t)
	w := opened(t, dir, testJob)
	stream := streamOf(t, checkpointAt(500))
	from, to := io.Pipe()
	published := make(chan error)
	go func() {
		staged, err := checkpointfile.OfWriter(w).Stage(from)
		if err == nil {
			err = staged.Publish(nil)
		}
		published <- err
	}()
	_, err := to.Write(stream.Next(20))
	require.NoError(t, err)
	require.NoError(t, errors.Join(w.Rewind(400), w.Append(pointAt("a", 401)), w.Flush()))
	c, _, err := w.LoadCheckpoint()
	require.NoError(t, err)
	require.EqualValues(t, 400, c.Step)

	_, err = stream.WriteTo(to)
	require.NoError(t, errors.Join(err, <-published))
	c, _, err = w.LoadCheckpoint()
	require.NoError(t, err)
	require.Equal(t, checkpointAt(500).WeightsSHA256(), c.WeightsSHA256())
}

func TestACheckpointThatIsNotPublishedLeavesNoFile(t *testing.T) {
	dir, full := t.TempDir(), false
	w, err := open(func(operation string, do func() error) error {
		if full && operation == "write" {
			return os.ErrPermission
		}
		return do()
	}, dir, testJob)
	require.NoError(t, err)
	folder := checkpointfile.OfWriter(w)

	_, err = folder.Stage(io.LimitReader(streamOf(t, checkpointAt(1)), 30))
	require.ErrorAs(t, err, new(*checkpointfile.StreamError))
	require.Empty(t, checkpointFiles(t, dir))

	full = true
	_, err = folder.Stage(streamOf(t, checkpointAt(1)))
	require.ErrorIs(t, err, os.ErrPermission)
	require.NotErrorAs(t, err, new(*checkpointfile.StreamError))
	require.Empty(t, checkpointFiles(t, dir))
	full = false

	staged, err := folder.Stage(streamOf(t, checkpointAt(1)))
	require.NoError(t, err)
	staged.Discard()
	require.ErrorIs(t, staged.Publish(nil), errNotStaged)
	require.Empty(t, checkpointFiles(t, dir))

	staged, err = folder.Stage(streamOf(t, checkpointAt(1)))
	require.NoError(t, errors.Join(err, w.Close()))
	require.Empty(t, checkpointFiles(t, dir))
	require.ErrorIs(t, staged.Publish(nil), ErrClosed)
}
