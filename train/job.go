package train

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/programs/languagemodel"
)

// Limits on a job. Each is far above real use, and stops a slip of the keyboard
// before it exhausts memory or overflows a count.
const (
	maxReplicas    = 4096
	maxBatch       = 1 << 30
	maxEpochs      = 1_000_000_000
	maxSteps       = 1_000_000_000_000
	maxClassWeight = 1e9
)

// jobKeys is a job file with its defaults filled in.
type jobKeys struct {
	Seed     uint64 `toml:"seed"`
	Replicas int    `toml:"replicas"`
	// Batch is the number of rows in a step, over all replicas.
	Batch int `toml:"batch"`
	// At most one of Epochs and Steps is above zero. With neither, chooseDefaults
	// chooses a length that suits the data, and with it the keys that were not given.
	Epochs int64 `toml:"epochs,omitempty"`
	Steps  int64 `toml:"steps,omitempty"`
	// Patience ends the run after this many epochs without a lower validation
	// loss, and makes the best weights the run's. Zero turns that off.
	Patience int `toml:"patience,omitempty"`
	// ValidateEvery is the steps between the validations of a text, which Patience counts in place of epochs.
	ValidateEvery int64 `toml:"validate_every,omitempty"`
	// GradientDType is "bfloat16", or empty for "float32", so that a job which states the default is the same job.
	GradientDType string `toml:"gradient_dtype,omitempty"`
	// Audit and CheckpointEvery change no result, and are no part of the job's
	// identity. A CheckpointEvery of zero leaves the choice to the coordinator.
	Audit           bool          `toml:"audit"`
	CheckpointEvery time.Duration `toml:"checkpoint_every,omitempty"`

	Data      dataKeys      `toml:"data"`
	Model     models.Keys   `toml:"model"`
	Loss      lossKeys      `toml:"loss"`
	Optimizer optimizerKeys `toml:"optimizer"`
	Summaries summariesKeys `toml:"summaries"`

	// stated lists the keys that were given, of those that could be suited to the data.
	stated []string
	// kindIsDefault says that Model.Kind was chosen for a folder of images, and not given.
	kindIsDefault bool
}

// summariesKeys says how often summaries are written.
type summariesKeys struct {
	// Every gives the steps between writes of a collection, or 0 for never. Unless they are
	// listed, "gradients" and "weights" are written now and then, and the others at every step.
	Every map[string]int64 `toml:"every,omitempty"`
}

// dataKeys says what a job learns from: tables with a Target, arrays with label files, folders of images, or texts.
type dataKeys struct {
	// Only a table may have several paths.
	Train            jobkey.Paths `toml:"train" json:"-"`
	TrainLabels      string       `toml:"train_labels,omitempty" json:"-"`
	Validation       jobkey.Paths `toml:"validation,omitempty" json:"-"`
	ValidationLabels string       `toml:"validation_labels,omitempty" json:"-"`
	Tokenizer        string       `toml:"tokenizer,omitempty" json:"-"`
	// ValidationFraction is the share of Train held out when Validation is empty.
	ValidationFraction float64 `toml:"validation_fraction" json:"validation_fraction"`
	data.Options

	// trainIsFolder tells images until ImageSize is chosen.
	trainIsFolder bool
}

// lossKeys weighs the classes, so that a rare one can count for more.
type lossKeys struct {
	// Balance gives every class the same total weight.
	Balance bool `toml:"balance,omitempty" json:"balance,omitempty"`
	// ClassWeights multiplies the weight of the classes that it names.
	ClassWeights map[string]float64 `toml:"class_weights,omitempty" json:"class_weights,omitempty"`
}

// paths yields the job's paths with their keys, which are also their names as inputs.
func (j *jobKeys) paths(yield func(key string, path *string) bool) {
	for key, paths := range map[string]jobkey.Paths{inputTrain: j.Data.Train, inputValidation: j.Data.Validation} {
		for i := range paths {
			if !yield(key, &paths[i]) {
				return
			}
		}
	}
	_ = yield(inputTrainLabels, &j.Data.TrainLabels) && yield(inputValidationLabels, &j.Data.ValidationLabels) &&
		yield(inputTokenizer, &j.Data.Tokenizer) && yield(inputInit, &j.Model.Init)
}

// isDigits reports whether the job learns the embedded digits.
func (d dataKeys) isDigits() bool { return len(d.Train) == 1 && d.Train[0] == digitsPath }

const (
	inputTrain            = "data.train"
	inputTrainLabels      = "data.train_labels"
	inputValidation       = "data.validation"
	inputValidationLabels = "data.validation_labels"
	inputTokenizer        = languagemodel.InputTokenizer
	inputInit             = languagemodel.InputInit
)

// check returns the job's first fault that shows without reading its files.
func (j *jobKeys) check() error {
	return cmp.Or(
		jobkey.Within("seed", j.Seed, 0, math.MaxInt64),
		jobkey.Within("replicas", j.Replicas, 1, maxReplicas),
		j.checkLength(),
		j.settings().check(),
		j.Summaries.check(j.Model.Own != nil),
		j.Data.checkFiles(j.Model.Own != nil),
	)
}

func (j *jobKeys) checkLength() error {
	switch {
	case j.Epochs != 0 && j.Steps != 0:
		return jobkey.Bad("steps", "and epochs are both set: keep one")
	case j.Epochs != 0:
		return jobkey.Within("epochs", j.Epochs, 1, maxEpochs)
	case j.Steps != 0:
		return jobkey.Within("steps", j.Steps, 1, maxSteps)
	}
	return nil
}

// checkFiles allows data without a target under a user's own kind, whose task may need none.
func (d dataKeys) checkFiles(own bool) error {
	table, labelled := d.Target != "" || len(d.Targets) > 0, d.TrainLabels != ""
	switch {
	case len(d.Train) == 0:
		return jobkey.Bad(inputTrain, "is missing: name the file to train on")
	case len(d.Train) > 1 && (d.Task == data.Language || d.fromFolders()):
		return jobkey.Bad(inputTrain, errSeveralPaths)
	case len(d.Validation) > 1 && (d.Task == data.Language || d.fromFolders()):
		return jobkey.Bad(inputValidation, errSeveralPaths)
	case d.fromFolders():
	case table && d.TrainLabels != "":
		return jobkey.Bad(inputTrainLabels, "is for arrays and data.target is for tables: keep one")
	case table && d.ValidationLabels != "":
		return jobkey.Bad(inputValidationLabels, "is for arrays and data.target is for tables: keep one")
	case !table && !labelled && !own && d.Task != data.Language:
		return models.ErrNoTarget
	case !table && !labelled && d.ValidationLabels != "":
		return jobkey.Bad(inputValidationLabels, "needs data.train_labels")
	case labelled && len(d.Validation) > 0 && d.ValidationLabels == "":
		return jobkey.Bad(inputValidation, "needs data.validation_labels")
	case len(d.Validation) == 0 && d.ValidationLabels != "":
		return jobkey.Bad(inputValidationLabels, "needs data.validation")
	}
	return d.checkSplit()
}

const errSeveralPaths = "has several paths, which only a table may have: put the texts, or the images, into one folder"

func (d dataKeys) check() error {
	return cmp.Or(d.Check(), jobkey.Fraction("data.validation_fraction", d.ValidationFraction))
}

func (l lossKeys) check() error {
	for _, class := range slices.Sorted(maps.Keys(l.ClassWeights)) {
		if weight := l.ClassWeights[class]; !(weight >= 1/maxClassWeight && weight <= maxClassWeight) {
			return jobkey.Bad("loss.class_weights."+class, "must be from %g to %g, not %v", 1/maxClassWeight, maxClassWeight, weight)
		}
	}
	return nil
}

// check allows any collection under a user's own kind, which may write to others than ours.
func (s summariesKeys) check(own bool) error {
	for _, name := range slices.Sorted(maps.Keys(s.Every)) {
		key := "summaries.every." + name
		if !own && !slices.Contains(collections, name) {
			return jobkey.Bad(key, `is not a collection: name "%s"`, strings.Join(collections, `" or "`))
		}
		if err := jobkey.Within(key, s.Every[name], 0, maxSteps); err != nil {
			return err
		}
	}
	return nil
}
