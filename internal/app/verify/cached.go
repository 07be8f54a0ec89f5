package verify

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/data/imagefolder"
	"github.com/lockstep/lockstep/internal/data/inputfile"
	"github.com/lockstep/lockstep/internal/programs/languagemodel"
	"github.com/lockstep/lockstep/store"
)

// A maker turns a user's text or folder of images into a job's input, which the cache keeps.
type maker struct {
	prepare func(path string) (*inputfile.File, error)
	makes   string
}

// storedData is what a training job's source says about its originals.
type storedData struct {
	Train, Validation string
	ImageSize         []int `toml:"image_size"`
}

// makerOf returns nil for a job whose inputs are the user's own files.
func makerOf(job store.Job, d storedData) (*maker, error) {
	switch {
	case languagemodel.Describes(job.Metadata):
		encoder, err := languagemodel.EncoderOf(job.Metadata)
		return &maker{makes: "tokens", prepare: func(path string) (*inputfile.File, error) {
			file, _, err := encoder.Prepare(path)
			return file, err
		}}, err
	case d.ImageSize != nil:
		return &maker{makes: "pixels", prepare: func(path string) (*inputfile.File, error) {
			prepared, err := imagefolder.Prepare(path, d.ImageSize, imagefolder.AnyImages)
			return prepared.File, err
		}}, data.CheckImageSize(d.ImageSize)
	}
	return nil, nil
}

// restoreCached makes again those of a job's inputs that the cache has lost, and returns their paths.
// It looks for an original where the job had it, and at and in each of places.
func restoreCached(job store.Job, places []string) (paths []string, err error) {
	if job.Program != "train" {
		return nil, nil
	}
	var source struct{ Data storedData }
	if err := toml.Unmarshal([]byte(job.Source), &source); err != nil {
		return nil, fmt.Errorf("the run's job: %w", err)
	}
	m, err := makerOf(job, source.Data)
	if m == nil || err != nil {
		return nil, err
	}
	originals := map[string]string{"train": source.Data.Train, "validation": source.Data.Validation}
	for _, input := range job.Inputs {
		original := originals[strings.TrimPrefix(input.Name, "data.")]
		if original == "" || original == input.Path || input.IsAt(input.Path) {
			continue
		}
		path, found := m.find(input.SHA256, original, places)
		if !found {
			return nil, fmt.Errorf("the run's %s, %s, is not there or gives other %s now; give its new location with --data FILE or --data FOLDER", input.Name, original, m.makes)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func (m *maker) find(sha256, original string, places []string) (path string, found bool) {
	candidates := []string{original}
	for _, place := range places {
		candidates = append(candidates, filepath.Join(place, filepath.Base(original)))
	}
	for _, candidate := range append(candidates, places...) {
		if file, err := m.prepare(candidate); err == nil {
			_ = file.Close() // only read
			if file.SHA256 == sha256 {
				return file.Path, true
			}
		}
	}
	return "", false
}
