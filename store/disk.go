package store

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
)

// The user's umask narrows these.
const (
	fileMode   = 0o666
	folderMode = 0o777
)

// disk carries out each operation that changes a run's files. Tests use one that fails them in turn.
type disk func(operation string, do func() error) error

func realDisk(_ string, do func() error) error { return do() }

// writeFile makes the file at path from what fill writes, and syncs it.
func (d disk) writeFile(path string, fill func(io.Writer) error) error {
	var file *os.File
	err := d("create", func() (err error) {
		file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode)
		return err
	})
	if file == nil {
		return err
	}
	if err == nil {
		err = fill(diskWriter{d, file})
	}
	if err == nil {
		err = d("sync", file.Sync)
	}
	return errors.Join(err, file.Close())
}

type diskWriter struct {
	disk disk
	file *os.File
}

func (w diskWriter) Write(p []byte) (n int, err error) {
	err = w.disk("write", func() (err error) {
		n, err = w.file.Write(p)
		return err
	})
	return n, err
}

// publish gives a synced file its name, for good.
func (d disk) publish(from, to string) error {
	if err := d("rename", func() error { return os.Rename(from, to) }); err != nil {
		return err
	}
	return d.syncFolder(filepath.Dir(to))
}

func (d disk) syncFolder(path string) error {
	if runtime.GOOS == "windows" { // which cannot sync a folder
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(d("sync", folder.Sync), folder.Close())
}

func (d disk) makeFolder(path string) error {
	return d("mkdir", func() error { return os.MkdirAll(path, folderMode) })
}

func (d disk) remove(path string) error {
	return d("remove", func() error { return os.Remove(path) })
}
