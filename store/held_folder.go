package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

var errRemoved = errors.New("the run's folder or its " + databaseFile + " was removed or replaced while the run was open")

// heldFolder is a Writer's folder, held open. So the run follows the folder when that is renamed,
// and never writes into whatever takes the old name.
type heldFolder struct {
	*os.Root
	database fs.FileInfo // as it was opened
	// linkedCheckpoints is where the checkpoint folder leads if it is a link, as to a larger disk. A Root follows no link out of itself.
	linkedCheckpoints string
}

func holdFolder(dir string) (_ *heldFolder, err error) {
	f := &heldFolder{}
	checkpoints := filepath.Join(dir, checkpointFolder)
	if _, err := os.Readlink(checkpoints); err == nil {
		if f.linkedCheckpoints, err = resolve(checkpoints); err != nil {
			return nil, err
		}
	}
	if f.Root, err = os.OpenRoot(dir); err != nil {
		return nil, err
	}
	return f, nil
}

func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// checkDatabase fails once run.db is no longer the open file. Writing to that still works, but nobody could read it.
func (f *heldFolder) checkDatabase() error {
	now, err := f.Lstat(databaseFile)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, f.database) {
		return errRemoved
	}
	return err
}

// withCheckpoints holds the checkpoint folder while use runs.
func (f *heldFolder) withCheckpoints(use func(*os.Root) error) (err error) {
	var checkpoints *os.Root
	if f.linkedCheckpoints != "" {
		checkpoints, err = os.OpenRoot(f.linkedCheckpoints)
	} else {
		checkpoints, err = f.OpenRoot(checkpointFolder)
	}
	if err != nil {
		return err
	}
	return errors.Join(use(checkpoints), checkpoints.Close())
}

func (f *heldFolder) openCheckpoint(name string) (file *os.File, err error) {
	err = f.withCheckpoints(func(checkpoints *os.Root) (err error) {
		file, err = checkpoints.Open(name)
		return err
	})
	return file, err
}

func (f *heldFolder) lacksCheckpoint(name string) bool {
	return errors.Is(f.withCheckpoints(func(checkpoints *os.Root) error {
		_, err := checkpoints.Lstat(name)
		return err
	}), fs.ErrNotExist)
}

// makeCheckpointFolder makes it where it is missing, as copying a run may drop an empty folder.
func (f *heldFolder) makeCheckpointFolder(d disk) error {
	if _, err := f.Lstat(checkpointFolder); err == nil {
		return nil
	}
	if err := d("mkdir", func() error { return f.Mkdir(checkpointFolder, folderMode) }); err != nil {
		return err
	}
	return d.syncFolder(f.Root)
}
