package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"time"
)

// An archive holds files in one folder. Its bytes depend on these fields alone.
type archive struct {
	folder   string
	modified time.Time
	files    []file
}

type file struct {
	name    string
	mode    fs.FileMode
	content []byte
}

func (a archive) tarGz() ([]byte, error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	w := tar.NewWriter(compressor)
	for _, f := range a.files {
		header := tar.Header{Name: a.folder + "/" + f.name, Mode: int64(f.mode), Size: int64(len(f.content)), ModTime: a.modified}
		if err := w.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.Close(), compressor.Close())
	return packed.Bytes(), err
}

func (a archive) zip() ([]byte, error) {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for _, f := range a.files {
		header := zip.FileHeader{Name: a.folder + "/" + f.name, Method: zip.Deflate, Modified: a.modified.UTC()}
		header.SetMode(f.mode)
		entry, err := w.CreateHeader(&header)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return packed.Bytes(), err
}
