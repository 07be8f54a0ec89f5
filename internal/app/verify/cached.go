package verify

import (
	"fmt"
	"path/filepath"

	"github.com/pelletier/go-toml/v2"

	"github.com/lockstep/lockstep/internal/data/fit"
	"github.com/lockstep/lockstep/internal/data/imagefolder"
	"github.com/lockstep/lockstep/internal/data/inputfile"
	"github.com/lockstep/lockstep/internal/programs/languagemodel"
	"github.com/lockstep/lockstep/internal/programs/rowmodel"
	"github.com/lockstep/lockstep/store"
)

// A maker turns a user's text, folder of images or earlier run into a job's input, which the cache keeps.
type maker struct {
	prepare func(path string) (*inputfile.File, error)
	makes   string
}

// storedJob is what a training job's source says about its originals.
type storedJob struct {
	Data struct {
		// Each is a string, or for a table a list, which nothing is made from.
		Train, Validation any
		ImageSize         []int `toml:"image_size"`
	}
	Model struct{ Init any } // A user's kind may have its own key of that name.
}

// makerOf returns nil for an input that is the user's own file.
func makerOf(job store.Job, input store.Input, source storedJob) (*maker, error) {
	switch d := source.Data; {
	case input.Name == languagemodel.InputInit:
		return &maker{makes: "weights", prepare: func(path string) (*inputfile.File, error) {
			file, _, err := rowmodel.Export(path)
			return file, err
		}}, nil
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
		}}, fit.CheckImageSize(d.ImageSize)
	}
	return nil, nil
}

// restoreCached makes again those of a job's inputs that the cache has lost, and returns their paths.
// It looks for an original where the job had it, and at and in each of places.
func restoreCached(job store.Job, places []string) (paths []string, err error) {
	if job.Program != "train" {
		return nil, nil
	}
	var source storedJob
	if err := toml.Unmarshal([]byte(job.Source), &source); err != nil {
		return nil, fmt.Errorf("the run's job: %w", err)
	}
	originals := map[string]any{"data.train": source.Data.Train, "data.validation": source.Data.Validation, languagemodel.InputInit: source.Model.Init}
	for _, input := range job.Inputs {
		original, _ := originals[input.Name].(string)
		if original == "" || original == input.Path || input.IsAt(input.Path) {
			continue
		}
		m, err := makerOf(job, input, source)
		if err != nil {
			return nil, err
		} else if m == nil {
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
