package train

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/data/imagefolder"
	"github.com/lockstep/lockstep/internal/data/inputfile"
	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/internal/programs/languagemodel"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
)

// inputs are a job's files while the job is prepared.
type inputs struct {
	listed []store.Input
	open   map[string]replica.Input
	files  []*inputfile.File
}

// add takes the path that messages show for the file.
func (in *inputs) add(name string, file *inputfile.File, shown string) {
	in.files = append(in.files, file)
	in.listed = append(in.listed, store.Input{Name: name, Path: file.Path, Size: file.Size, SHA256: file.SHA256})
	in.open[name] = replica.Input{SectionReader: io.NewSectionReader(file, 0, file.Size), Name: jobkey.Printable(shown)}
}

func (in *inputs) addPath(name, path string) error {
	if path == "" {
		return nil
	}
	file, err := inputfile.Open(path)
	if err == nil {
		in.add(name, file, file.Path)
	}
	return err
}

func (in *inputs) close() {
	for _, file := range in.files {
		_ = file.Close() // only read
	}
}

// read opens the job's files, and reads its data as the workers will.
func (in *inputs) read(j *jobKeys) (_ source, notes []string, err error) {
	if j.Data.Task == data.Language {
		return in.readText(j)
	}
	if j.Data.fromFolders() {
		return in.readImages(j)
	}
	paths := j.paths()
	for _, key := range slices.Sorted(maps.Keys(paths)) {
		path := *paths[key]
		if key == inputTrain && path == digitsPath {
			continue
		}
		if err := data.CheckFileSize(path); err != nil && key != inputInit {
			return nil, nil, fmt.Errorf("%s: %w", jobkey.Printable(path), err)
		}
		if err := in.addPath(key, path); err != nil {
			return nil, nil, err
		}
	}
	rows, err := j.settings().openRows(j.Seed, in.open)
	return rows, nil, err
}

// readText makes inputs of the texts' tokens, so that no worker has to tokenise.
func (in *inputs) readText(j *jobKeys) (_ source, notes []string, err error) {
	paths, err := languagemodel.InitFiles(j.Model.Init)
	if err != nil {
		return nil, nil, err
	}
	paths[inputTokenizer] = j.Data.Tokenizer
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		if err := in.addPath(name, paths[name]); err != nil {
			return nil, nil, err
		}
	}
	origin, err := languagemodel.OpenOrigin(in.open)
	if err != nil {
		return nil, nil, err
	}
	// A large text takes minutes to tokenise, so a fault in the model's keys must show before.
	if err := origin.Complete(new(j.Model), math.MaxInt64); err != nil {
		return nil, nil, err
	}
	for _, key := range []string{inputTrain, inputValidation} {
		path := *j.paths()[key]
		if path == "" {
			continue
		}
		tokens, more, err := origin.Encoder().Prepare(path)
		if err != nil {
			return nil, nil, err
		}
		in.add(key, tokens, path)
		notes = append(notes, more...)
	}
	text, err := j.settings().openText(origin, in.open)
	return text, notes, err
}

// readImages makes inputs of the folders' decoded images, so that no worker needs the originals.
func (in *inputs) readImages(j *jobKeys) (_ source, notes []string, err error) {
	d := &j.Data
	notes = d.followSplits()
	if err := in.addPath(inputInit, j.Model.Init); err != nil {
		return nil, nil, err
	}
	for _, folder := range []struct {
		key, path string
		needs     imagefolder.Needs
	}{{inputTrain, d.Train, imagefolder.TwoClasses}, {inputValidation, d.Validation, imagefolder.Labels}} {
		if folder.path == "" {
			continue
		}
		if j.Model.Own != nil {
			folder.needs = imagefolder.AnyImages
		}
		prepared, err := imagefolder.Prepare(folder.path, d.ImageSize, folder.needs)
		if errors.Is(err, imagefolder.ErrNoImages) && folder.key == inputTrain {
			err = fmt.Errorf(`%w; for a folder of text, set data.task = "language"`, err)
		}
		if err != nil {
			return nil, nil, err
		}
		in.add(folder.key, prepared.File, folder.path)
		d.ImageSize, notes = prepared.Size, append(notes, prepared.Notes...)
	}
	rows, err := j.settings().openRows(j.Seed, in.open)
	return rows, notes, err
}
