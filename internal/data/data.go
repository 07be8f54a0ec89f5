// Package data loads a job's tables, arrays or images for training, and opens new ones for a trained model.
//
// It joins the packages below it: table and array read files, fit decides how to encode them, encode
// does that, cache keeps the result, and sample picks rows from it. All give the same bits on every machine,
// wherever the rows are kept. Every error is one line that names the file.
package data

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/lockstep/lockstep/internal/data/array"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/fit"
	"github.com/lockstep/lockstep/internal/data/stream"
)

// Options are the job's keys under [data].
type Options = fit.Options

// The values of data.task.
const (
	Classification = fit.Classification
	Regression     = fit.Regression
	Language       = fit.Language
)

// A File is one of a job's inputs. The zero File is none.
type File struct {
	Name    string // for messages
	Content *io.SectionReader
	// SHA256 is the content's fingerprint. If it is empty, it is computed.
	SHA256 string
	// Partition is as in a file of package table.
	Partition string
}

func (f File) given() bool { return f.Content != nil }

func (f File) stream() stream.File { return stream.File{Name: f.Name, Content: f.Content} }

// Config says what to load: tables with Target or Targets, arrays with TrainLabels, or decoded images with ImageSize.
type Config struct {
	// Only a table may have several files. Validation may have none.
	Train, Validation             []File
	TrainLabels, ValidationLabels File
	Options
	// ValidationFraction is the share of Train held out, by Seed, when there is no Validation.
	ValidationFraction float64
	Seed               uint64
	// AnyTargets is for a model with its own task. It allows Targets, label files with several values
	// in a row, and no target at all, in which case the content of Train tells a table from an array.
	AnyTargets bool
	// ImageKind is the model's kind, if that takes only images.
	ImageKind string

	// Stored is the preprocessing that a run on these very files has saved. Load follows it, and decides nothing.
	Stored string
	// Base is the preprocessing of the model that a new run starts from, which the run keeps.
	Base *encode.Encoder
}

// A Dataset is ready for a model.
type Dataset struct {
	// Train has at least one row. Validation may have none.
	Train, Validation Set
	Encoder           *encode.Encoder
	// Notes has a line for each decision about the data, and for each warning.
	Notes []string
}

// A loader loads one Config.
type loader struct {
	Config
	// follow is the encoder, if that is known before the data is read.
	follow *encode.Encoder
	// trusted says that the files have been trained on.
	trusted bool
}

// Load reads and checks the files, unless the cache has their rows.
func Load(config Config) (d *Dataset, err error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	if err := config.checkSources(); err != nil {
		return nil, err
	}
	l := &loader{Config: config, trusted: config.Stored != ""}
	if err := l.fingerprint(); err != nil {
		return nil, err
	}
	stored, decided := config.Stored, decisions{}
	if stored == "" {
		decided = l.findDecisions()
		stored, l.trusted = string(decided.Recipe), decided.Recipe != nil
	}
	if stored != "" && !hasLostBytes(stored) {
		if l.follow, err = encode.Parse(stored); err != nil {
			return nil, fmt.Errorf("the run's preprocessing: %w", err)
		}
	}
	if d, err = l.load(); err != nil {
		return nil, err
	}
	switch {
	case l.follow != nil:
		d.Notes = decided.Notes
	case !l.trusted:
		l.keepDecisions(d)
	}
	d.Notes = append(d.Notes, d.memoryWarning()...)
	return d, nil
}

// hasLostBytes tells the preprocessing of a first release's run on text that was not UTF-8. JSON could not
// keep such bytes, so only fitting it again gives what the run computed with.
func hasLostBytes(stored string) bool {
	return strings.Contains(strings.ReplaceAll(stored, `\\`, ""), `\ufffd`)
}

func (l *loader) load() (*Dataset, error) {
	switch {
	case l.ImageSize != nil:
		return l.loadImages()
	case l.isArray():
		return l.loadArrays()
	case l.imageKey() != "":
		return nil, fmt.Errorf("%s is for images, but %s is a table: give a folder of images, or an array of [N, height, width]", l.imageKey(), l.Train[0].Name)
	}
	return l.loadTables()
}

// isArray leaves any fault of the file to its reader.
func (l *loader) isArray() bool {
	switch {
	case l.follow != nil:
		return l.follow.Recipe().Array != nil
	case len(l.TargetNames()) > 0 || l.TrainLabels.given():
		return l.TrainLabels.given()
	}
	content, err := l.Train[0].stream().Open()
	return err == nil && array.Is(content)
}

// ErrSeveralTargets is the fault of a list of targets for a built-in model.
var ErrSeveralTargets = errors.New("data.targets is for a model with its own task; this model predicts one column, data.target")

// checkSources refuses targets that are missing, or that come from two places.
func (c Config) checkSources() error {
	columns, labels := len(c.TargetNames()) > 0, c.TrainLabels.given()
	switch {
	case len(c.Train) == 0:
		return errors.New("data.train is missing: name the file to train on")
	case c.ImageSize != nil: // The file holds the labels.
	case len(c.Targets) > 0 && !c.AnyTargets:
		return ErrSeveralTargets
	case columns && labels:
		return errors.New("data.train_labels is for arrays, and target columns are for tables: keep one")
	case !columns && !labels && !c.AnyTargets:
		return errors.New("data.target is missing: name the column to predict, or set data.train_labels for an array")
	case !columns && !labels && c.Task != "":
		return errors.New("data.task says what the target is, but the job has no target")
	case labels && len(c.Validation) > 0 && !c.ValidationLabels.given():
		return errors.New("data.validation needs data.validation_labels")
	case !labels && c.ValidationLabels.given():
		return errors.New("data.validation_labels needs data.train_labels")
	}
	return nil
}

// heldOut is the share of the training file that is for validation.
func (c Config) heldOut() float64 {
	if len(c.Validation) > 0 {
		return 0
	}
	return c.ValidationFraction
}

// imageKey returns the first of the job's keys that needs images, if any does.
func (c Config) imageKey() string {
	switch {
	case c.ImageKind != "":
		return fmt.Sprintf("model.kind = %q", c.ImageKind)
	case c.Flip:
		return "data.flip"
	case c.Shift > 0:
		return "data.shift"
	}
	return ""
}

// baseFor returns the Base if it was trained on the same sort of data. Otherwise only its weights can be used, and it says so.
func (l *loader) baseFor(isTable bool) (base *encode.Encoder, notes []string) {
	if l.Base != nil && (l.Base.Recipe().Array == nil) != isTable {
		return nil, []string{"warning: model.init was trained on another sort of data, so its preprocessing cannot be kept, and its weights may not suit these features"}
	}
	return l.Base, nil
}

func prefixed(prefix string, lines []string) (all []string) {
	for _, line := range lines {
		all = append(all, prefix+line)
	}
	return all
}

const inValidation = "warning: in validation, "
