package verify

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/store"
)

// locateInputs returns the job with the current path of each input. That is the stored path if the
// file is still there, and otherwise a path among dataPaths.
func locateInputs(job store.Job, dataPaths []string) (_ store.Job, err error) {
	for _, dataPath := range dataPaths {
		if _, err := os.Stat(dataPath); err != nil {
			return store.Job{}, fmt.Errorf("--data: %w", err)
		}
	}
	restored, err := restoreCached(job, dataPaths)
	if err != nil {
		return store.Job{}, err
	}
	dataPaths = append(restored, dataPaths...)
	job.Inputs = slices.Clone(job.Inputs)
	for i, input := range job.Inputs {
		if job.Inputs[i].Path, err = findInput(input, dataPaths); err != nil {
			return store.Job{}, err
		}
	}
	return job, nil
}

// findInput recognises a file by its contents, so the file may have been renamed.
func findInput(input store.Input, dataPaths []string) (string, error) {
	if input.IsAt(input.Path) {
		return input.Path, nil
	}
	for _, dataPath := range dataPaths {
		if input.IsAt(dataPath) {
			return dataPath, nil
		}
		var found string
		// The search skips files and folders that it cannot read.
		_ = fs.WalkDir(os.DirFS(dataPath), ".", func(name string, _ fs.DirEntry, _ error) error {
			if path := filepath.Join(dataPath, name); input.IsAt(path) {
				found = path
				return fs.SkipAll
			}
			return nil
		})
		if found != "" {
			return found, nil
		}
	}
	problem, advice := "is not there", "give its new location with --data FILE or --data FOLDER"
	if _, err := os.Stat(input.Path); err == nil {
		problem = "has other contents now"
	}
	if len(dataPaths) > 0 {
		advice = "no file given with --data has the same contents"
	}
	return "", fmt.Errorf("the run's %s, %s (%d bytes, SHA-256 %.16s…), %s; %s", input.Name, input.Path, input.Size, input.SHA256, problem, advice)
}
