package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var sample = archive{
	folder:   "release",
	modified: time.Date(2026, 1, 2, 3, 4, 6, 0, time.UTC),
	files:    []file{{"README.md", 0o644, []byte("words")}, {"lockstep", 0o755, []byte("code")}},
}

func assertEntry(t *testing.T, want file, name string, info fs.FileInfo, r io.Reader) {
	t.Helper()
	content, err := io.ReadAll(r)
	require.NoError(t, err)
	assert.Equal(t, file{"release/" + want.name, want.mode, want.content}, file{name, info.Mode(), content})
	assert.Equal(t, sample.modified, info.ModTime().UTC())
}

func TestATarKeepsNamesModesAndTheCommitsTime(t *testing.T) {
	packed, err := sample.tarGz()
	require.NoError(t, err)
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	r := tar.NewReader(unzipped)
	for _, want := range sample.files {
		header, err := r.Next()
		require.NoError(t, err)
		assertEntry(t, want, header.Name, header.FileInfo(), r)
	}
	_, err = r.Next()
	assert.ErrorIs(t, err, io.EOF)
}

func TestAZipKeepsNamesModesAndTheCommitsTime(t *testing.T) {
	packed, err := sample.zip()
	require.NoError(t, err)
	r, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	require.NoError(t, err)
	require.Len(t, r.File, len(sample.files))
	for i, entry := range r.File {
		content, err := entry.Open()
		require.NoError(t, err)
		assertEntry(t, sample.files[i], entry.Name, entry.FileInfo(), content)
	}
}

func TestTheTimeZoneChangesNoByte(t *testing.T) {
	elsewhere := sample
	elsewhere.modified = sample.modified.In(time.FixedZone("east", 9*60*60))
	for _, pack := range []func(archive) ([]byte, error){archive.tarGz, archive.zip} {
		want, err := pack(sample)
		require.NoError(t, err)
		got, err := pack(elsewhere)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}
