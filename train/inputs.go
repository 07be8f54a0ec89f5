package train

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/data/imagefolder"
	"github.com/lockstep/lockstep/internal/data/inputfile"
	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/programs/languagemodel"
	"github.com/lockstep/lockstep/internal/programs/rowmodel"
	"github.com/lockstep/lockstep/internal/runfolder"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
)

// inputs are a job's files while the job is prepared.
type inputs struct {
	listed []store.Input
	open   map[string]replica.Input
	files  []*inputfile.File
	// run is the job that the folder of the run already has, or zero.
	run store.Job
}

// add takes the path that messages show for the file.
func (in *inputs) add(name string, file *inputfile.File, shown string) {
	in.files = append(in.files, file)
	in.listed = append(in.listed, store.Input{Name: name, Path: file.Path, Size: file.Size, SHA256: file.SHA256})
	in.open[name] = replica.Input{SectionReader: io.NewSectionReader(file, 0, file.Size), Name: jobkey.Printable(shown), SHA256: file.SHA256}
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

// addInit takes a run, or an NPZ file, as the safetensors file that it exports to.
func (in *inputs) addInit(path string) (warnings []string, err error) {
	if exported, found := in.exportedInit(path); found {
		return nil, in.addPath(inputInit, exported)
	}
	if path == "" || !rowmodel.NeedsExport(path) {
		return nil, in.addPath(inputInit, path)
	}
	file, warnings, err := rowmodel.Export(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", inputInit, err)
	}
	in.add(inputInit, file, path)
	for i := range warnings {
		warnings[i] = "warning: " + warnings[i]
	}
	return warnings, nil
}

// read opens the job's files, and reads its data as the workers will.
func (in *inputs) read(j *jobKeys, kinds models.Kinds) (_ source, notes []string, err error) {
	if j.Data.Task == data.Language {
		return in.readText(j)
	}
	if notes, err = in.addInit(j.Model.Init); err != nil {
		return nil, nil, err
	}
	start, err := openStart(in.open)
	if err != nil {
		return nil, nil, err
	}
	notes = append(notes, start.lendKeys(j, kinds)...)
	add := in.addRows
	if j.Data.fromFolders() {
		add = in.addImages
	}
	more, err := add(j)
	if err != nil {
		return nil, nil, err
	}
	slices.SortFunc(in.listed, func(a, b store.Input) int { return strings.Compare(a.Name, b.Name) })
	rows, err := j.settings().openRows(j.Seed, in.open, in.storedPreprocessing(), start)
	return rows, append(notes, more...), err
}

// addRows opens tables or arrays.
func (in *inputs) addRows(j *jobKeys) (notes []string, err error) {
	d := &j.Data
	if !d.isDigits() {
		if notes, err = in.addTable(inputTrain, d.Train); err != nil {
			return nil, err
		}
	}
	more, err := in.addTable(inputValidation, d.Validation)
	return append(notes, more...), cmp.Or(err, in.addPath(inputTrainLabels, d.TrainLabels), in.addPath(inputValidationLabels, d.ValidationLabels))
}

// readText makes inputs of the texts' tokens, so that no worker has to tokenise.
func (in *inputs) readText(j *jobKeys) (_ source, notes []string, err error) {
	paths := map[string]string{}
	if isFolder(j.Model.Init) && !runfolder.Is(j.Model.Init) {
		paths, err = languagemodel.InitFiles(j.Model.Init)
	} else {
		notes, err = in.addInit(j.Model.Init)
	}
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
	for _, text := range [][2]string{{inputTrain, j.Data.Train.First()}, {inputValidation, j.Data.Validation.First()}} {
		key, path := text[0], text[1]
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

// addImages makes inputs of the folders' decoded images, so that no worker needs the originals.
func (in *inputs) addImages(j *jobKeys) (notes []string, err error) {
	d := &j.Data
	notes = d.followSplits()
	for _, folder := range []struct {
		key, path string
		needs     imagefolder.Needs
	}{{inputTrain, d.Train.First(), imagefolder.TwoClasses}, {inputValidation, d.Validation.First(), imagefolder.Labels}} {
		if folder.path == "" {
			continue
		}
		if j.Model.Own != nil {
			folder.needs = imagefolder.AnyImages
		}
		prepared, err := imagefolder.Prepare(folder.path, d.ImageSize, folder.needs)
		if errors.Is(err, imagefolder.ErrNoImages) && folder.key == inputTrain {
			err = fmt.Errorf(`%w; for a folder of text, set data.task = "language", and for one of tables, data.target`, err)
		}
		if err != nil {
			return nil, err
		}
		in.add(folder.key, prepared.File, folder.path)
		d.ImageSize, notes = prepared.Size, append(notes, prepared.Notes...)
	}
	return notes, nil
}
