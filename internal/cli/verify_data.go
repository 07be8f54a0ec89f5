package cli

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
)

// openInputs opens a job's files, each where the run had it or else among places.
func openInputs(inputs []store.Input, places []string) (opened map[string]replica.Input, release func(), err error) {
	for _, place := range places {
		if _, err := os.Stat(place); err != nil {
			return nil, nil, fmt.Errorf("--data: %w", err)
		}
	}
	var files []*os.File
	release = func() {
		for _, file := range files {
			_ = file.Close() // only read
		}
	}
	opened = map[string]replica.Input{}
	for _, input := range inputs {
		file, err := findInput(input, places)
		if err != nil {
			release()
			return nil, nil, err
		}
		files = append(files, file)
		// The name stays the run's, as a program may read its ending.
		opened[input.Name] = replica.Input{SectionReader: io.NewSectionReader(file, 0, input.Size), Name: filepath.Base(input.Path), SHA256: input.SHA256}
	}
	return opened, release, nil
}

// findInput knows a file by its contents, whatever it is called now.
func findInput(input store.Input, places []string) (*os.File, error) {
	if holdsInput(input.Path, input) {
		return os.Open(input.Path)
	}
	for _, place := range places {
		if holdsInput(place, input) {
			return os.Open(place)
		}
		var found string
		// What cannot be read does not hold the file.
		_ = fs.WalkDir(os.DirFS(place), ".", func(name string, _ fs.DirEntry, _ error) error {
			if path := filepath.Join(place, name); holdsInput(path, input) {
				found = path
				return fs.SkipAll
			}
			return nil
		})
		if found != "" {
			return os.Open(found)
		}
	}
	trouble, advice := "is not there", "say where it lies with --data FILE or --data FOLDER"
	if _, err := os.Stat(input.Path); err == nil {
		trouble = "has other contents now"
	}
	if len(places) > 0 {
		advice = "nothing given with --data has its contents"
	}
	return nil, fmt.Errorf("the run's %s, %s (%d bytes, SHA-256 %.16s…), %s; %s", input.Name, input.Path, input.Size, input.SHA256, trouble, advice)
}

func holdsInput(path string, input store.Input) bool {
	if info, err := os.Stat(path); err != nil || info.Size() != input.Size {
		return false
	}
	found, err := store.Fingerprint(input.Name, path)
	return err == nil && found.SHA256 == input.SHA256
}
