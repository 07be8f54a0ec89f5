package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/lockstep/lockstep/internal/runfolder"
)

const (
	databaseFile     = runfolder.Database
	newDatabaseFile  = "run.db.new" // becomes run.db once it is whole
	lockFile         = "run.lock"
	checkpointFolder = "checkpoints"
)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// checkFolder reports whether dir holds a database, and refuses a folder in which no run may be made.
func checkFolder(dir string) (hasDatabase bool, err error) {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case !info.IsDir():
		return false, fmt.Errorf("%w: it is a file, and a run is a folder", ErrNotARun)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return false, err
	}
	if exists(filepath.Join(dir, databaseFile)) {
		return true, nil
	}
	for _, entry := range entries {
		switch entry.Name() {
		case lockFile, newDatabaseFile: // left by a kill while the run was being made
		case "lost+found", ".DS_Store": // found in empty volumes and folders
		case checkpointFolder:
			files, err := os.ReadDir(filepath.Join(dir, checkpointFolder))
			if len(files) > 0 && checkpointName.MatchString(files[0].Name()) {
				return false, damaged("it has checkpoints, but no %s", databaseFile)
			} else if err != nil || len(files) > 0 {
				return false, holdsOther(entry.Name())
			}
		default:
			return false, holdsOther(entry.Name())
		}
	}
	return false, nil
}

func holdsOther(name string) error {
	return fmt.Errorf("%w: it holds %q, and no %s", ErrNotARun, name, databaseFile)
}

// lockFolder keeps other trainers out until the lock is closed, or the process ends. The file is never
// removed: two trainers could then each lock a file of that name.
func lockFolder(dir string) (*flock.Flock, error) {
	// flock would open the file read-only, and NFS refuses an exclusive lock on that.
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(fileMode))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("%w by another trainer", ErrLocked)
	}
	return lock, nil
}

// createRun makes a run in a locked folder. Until the rename there is no run, and after it a whole one.
func createRun(d disk, folder *heldFolder, run description) error {
	if _, err := folder.Lstat(newDatabaseFile); err == nil {
		if err := d.remove(folder.Root, newDatabaseFile); err != nil {
			return err
		}
	}
	if err := createDatabase(d, folder.Root, run); err != nil {
		return err
	}
	if err := folder.makeCheckpointFolder(d); err != nil {
		return err
	}
	return d.publish(folder.Root, newDatabaseFile, databaseFile)
}
