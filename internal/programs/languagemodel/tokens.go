package languagemodel

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/lockstep/lockstep/internal/data/corpus"
	"github.com/lockstep/lockstep/store"
)

// RestoreTokens makes again those of a job's token files that the cache has lost, and returns their paths.
// It looks for a text where the job had it, and at and in each of places.
func RestoreTokens(job store.Job, places []string) (paths []string, err error) {
	if !Describes(job.Metadata) {
		return nil, nil
	}
	d, err := describedBy(job.Metadata)
	if err != nil {
		return nil, err
	}
	var source struct {
		Data struct{ Train, Validation string }
	}
	if err := toml.Unmarshal([]byte(job.Source), &source); err != nil {
		return nil, fmt.Errorf("the run's job: %w", err)
	}
	texts := map[string]string{"train": source.Data.Train, "validation": source.Data.Validation}
	for _, input := range job.Inputs {
		text := texts[strings.TrimPrefix(input.Name, "data.")]
		if text == "" || text == input.Path || input.IsAt(input.Path) {
			continue
		}
		path, found := findTokens(d.Encoder(), input.SHA256, text, places)
		if !found {
			return nil, fmt.Errorf("the run's %s, %s, is not there or gives other tokens now; give its new location with --data FILE or --data FOLDER", input.Name, text)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func findTokens(encoder corpus.Encoder, sha256, text string, places []string) (path string, found bool) {
	candidates := []string{text}
	for _, place := range places {
		candidates = append(candidates, filepath.Join(place, filepath.Base(text)))
	}
	for _, candidate := range append(candidates, places...) {
		if file, _, err := encoder.Prepare(candidate); err == nil {
			_ = file.Close() // only read
			if file.SHA256 == sha256 {
				return file.Path, true
			}
		}
	}
	return "", false
}
