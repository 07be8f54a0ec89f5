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

// create makes an empty file, for fillFile.
func (d disk) create(folder *os.Root, name string) (file *os.File, err error) {
	err = d("create", func() (err error) {
		file, err = folder.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode)
		return err
	})
	if err != nil && file != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, err
}

// fillFile syncs what fill writes, and closes the file.
func (d disk) fillFile(file *os.File, fill func(io.Writer) error) error {
	err := fill(diskWriter{d, file})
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
func (d disk) publish(folder *os.Root, from, to string) error {
	if err := d("rename", func() error { return folder.Rename(from, to) }); err != nil {
		return err
	}
	return d.syncFolder(folder)
}

func (d disk) syncFolder(folder *os.Root) error {
	if runtime.GOOS == "windows" { // which cannot sync a folder
		return nil
	}
	file, err := folder.Open(".")
	if err != nil {
		return err
	}
	return errors.Join(d("sync", file.Sync), file.Close())
}

// makeFolder makes the folder at path, for good.
func (d disk) makeFolder(path string) error {
	if err := d("mkdir", func() error { return os.MkdirAll(path, folderMode) }); err != nil {
		return err
	}
	parent, err := os.OpenRoot(filepath.Dir(filepath.Clean(path)))
	if err != nil {
		return err
	}
	return errors.Join(d.syncFolder(parent), parent.Close())
}

func (d disk) remove(folder *os.Root, name string) error {
	return d("remove", func() error { return folder.Remove(name) })
}
