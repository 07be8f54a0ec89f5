// Package runfolder tells a run's folder from any other, without opening it.
package runfolder

import (
	"os"
	"path/filepath"
)

// Database is the file that makes a folder a run's.
const Database = "run.db"

// Is reports whether a path is a run's folder.
func Is(path string) bool {
	_, err := os.Stat(filepath.Join(path, Database))
	return err == nil
}
