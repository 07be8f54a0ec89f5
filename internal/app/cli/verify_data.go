package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/store"
)

// relocate returns the job with each input where the run had it, or else where it is among places.
func relocate(job store.Job, places []string) (_ store.Job, err error) {
	for _, place := range places {
		if _, err := os.Stat(place); err != nil {
			return store.Job{}, fmt.Errorf("--data: %w", err)
		}
	}
	job.Inputs = slices.Clone(job.Inputs)
	for i, input := range job.Inputs {
		if job.Inputs[i].Path, err = findInput(input, places); err != nil {
			return store.Job{}, err
		}
	}
	return job, nil
}

// findInput knows a file by its contents, whatever it is called now.
func findInput(input store.Input, places []string) (string, error) {
	if input.IsAt(input.Path) {
		return input.Path, nil
	}
	for _, place := range places {
		if input.IsAt(place) {
			return place, nil
		}
		var found string
		// What cannot be read does not hold the file.
		_ = fs.WalkDir(os.DirFS(place), ".", func(name string, _ fs.DirEntry, _ error) error {
			if path := filepath.Join(place, name); input.IsAt(path) {
				found = path
				return fs.SkipAll
			}
			return nil
		})
		if found != "" {
			return found, nil
		}
	}
	trouble, advice := "is not there", "say where it lies with --data FILE or --data FOLDER"
	if _, err := os.Stat(input.Path); err == nil {
		trouble = "has other contents now"
	}
	if len(places) > 0 {
		advice = "nothing given with --data has its contents"
	}
	return "", fmt.Errorf("the run's %s, %s (%d bytes, SHA-256 %.16s…), %s; %s", input.Name, input.Path, input.Size, input.SHA256, trouble, advice)
}
