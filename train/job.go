package train

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/jobfile"
)

// Limits on a job. Each is far above real use, and stops a slip of the keyboard
// before it exhausts memory or overflows a count.
const (
	maxReplicas     = 4096
	maxBatch        = 1 << 30
	maxEpochs       = 1_000_000_000
	maxSteps        = 1_000_000_000_000
	maxHiddenLayers = 1024
	maxHiddenUnits  = 1 << 20
)

// A Job is a job file with its defaults filled in.
type Job struct {
	Seed     uint64 `toml:"seed"`
	Replicas int    `toml:"replicas"`
	// Batch is the number of rows in a step, over all replicas.
	Batch int `toml:"batch"`
	// At most one of Epochs and Steps is above zero. With neither, [Prepare]
	// chooses a length that suits the data.
	Epochs int64 `toml:"epochs,omitempty"`
	Steps  int64 `toml:"steps,omitempty"`
	// Audit and CheckpointEvery change no result, and are no part of the job's
	// identity. A CheckpointEvery of zero leaves the choice to the coordinator.
	Audit           bool          `toml:"audit"`
	CheckpointEvery time.Duration `toml:"checkpoint_every,omitempty"`

	Data      Data      `toml:"data"`
	Model     Model     `toml:"model"`
	Optimizer Optimizer `toml:"optimizer"`
	Summaries Summaries `toml:"summaries"`
}

// Summaries says how often summaries are written.
type Summaries struct {
	// Every gives the steps between writes of a collection, or 0 for never. One that is not
	// listed is written at every step at which it has a summary.
	Every map[string]int64 `toml:"every,omitempty"`
}

// Data says what a job learns from: tables with a Target, or IDX files with label files.
type Data struct {
	Train            string `toml:"train" json:"-"`
	TrainLabels      string `toml:"train_labels,omitempty" json:"-"`
	Validation       string `toml:"validation,omitempty" json:"-"`
	ValidationLabels string `toml:"validation_labels,omitempty" json:"-"`
	// Target is the column of a table that holds the classes.
	Target string `toml:"target,omitempty" json:"target"`
	// ValidationFraction is the share of Train held out when Validation is empty.
	ValidationFraction float64 `toml:"validation_fraction" json:"validation_fraction"`
	// Decimal is a table's decimal mark, "." or ",". If empty, the table must show which.
	Decimal string `toml:"decimal,omitempty" json:"decimal"`
}

// Model describes a classifier.
type Model struct {
	// Kind is "mlp" or "linear".
	Kind string `toml:"kind" json:"kind"`
	// Hidden holds the widths of an mlp's hidden layers.
	Hidden []int `toml:"hidden" json:"hidden"`
	// Init is a safetensors file of weights to start from.
	Init string `toml:"init,omitempty" json:"-"`
}

// Optimizer describes the update, which follows PyTorch's formulas.
type Optimizer struct {
	// Kind is "adamw" or "sgd".
	Kind        string  `toml:"kind" json:"kind"`
	LR          float64 `toml:"lr" json:"lr"`
	WeightDecay float64 `toml:"weight_decay" json:"weight_decay"`
	// Momentum is for "sgd" alone.
	Momentum float64 `toml:"momentum,omitempty" json:"momentum"`
}

func defaultJob() Job {
	return Job{
		Replicas:  8,
		Batch:     128,
		Audit:     true,
		Data:      Data{ValidationFraction: 0.2},
		Model:     Model{Kind: "mlp", Hidden: []int{128}},
		Optimizer: Optimizer{Kind: "adamw", LR: 1e-3},
	}
}

// paths returns the job's files by key, which is also their name as inputs.
func (j *Job) paths() map[string]*string {
	return map[string]*string{
		inputTrain:            &j.Data.Train,
		inputTrainLabels:      &j.Data.TrainLabels,
		inputValidation:       &j.Data.Validation,
		inputValidationLabels: &j.Data.ValidationLabels,
		inputInit:             &j.Model.Init,
	}
}

const (
	inputTrain            = "data.train"
	inputTrainLabels      = "data.train_labels"
	inputValidation       = "data.validation"
	inputValidationLabels = "data.validation_labels"
	inputInit             = "model.init"
)

// check returns the job's first fault that shows without reading its files.
func (j *Job) check() error {
	return firstError(
		jobfile.Within("seed", j.Seed, 0, math.MaxInt64),
		jobfile.Within("replicas", j.Replicas, 1, maxReplicas),
		j.checkLength(),
		j.settings().check(),
		j.Summaries.check(),
		j.Data.checkFiles(),
	)
}

func (j *Job) checkLength() error {
	switch {
	case j.Epochs != 0 && j.Steps != 0:
		return jobfile.BadKey("steps", "and epochs are both set: keep one")
	case j.Epochs != 0:
		return jobfile.Within("epochs", j.Epochs, 1, maxEpochs)
	case j.Steps != 0:
		return jobfile.Within("steps", j.Steps, 1, maxSteps)
	}
	return nil
}

func (d Data) checkFiles() error {
	table := d.Target != ""
	switch {
	case d.Train == "":
		return jobfile.BadKey(inputTrain, "is missing: name the file to train on")
	case table && d.TrainLabels != "":
		return jobfile.BadKey(inputTrainLabels, "is for IDX files and data.target is for tables: keep one")
	case table && d.ValidationLabels != "":
		return jobfile.BadKey(inputValidationLabels, "is for IDX files and data.target is for tables: keep one")
	case !table && d.TrainLabels == "":
		return jobfile.BadKey("data.target", "is missing: name the column to predict, or set data.train_labels for an IDX file")
	case !table && d.Validation != "" && d.ValidationLabels == "":
		return jobfile.BadKey(inputValidation, "needs data.validation_labels")
	case d.Validation == "" && d.ValidationLabels != "":
		return jobfile.BadKey(inputValidationLabels, "needs data.validation")
	}
	return nil
}

func (d Data) check() error {
	if d.Decimal != "" && d.Decimal != "." && d.Decimal != "," {
		return jobfile.BadKey("data.decimal", `must be "." or ",", not %q`, d.Decimal)
	}
	return fraction("data.validation_fraction", d.ValidationFraction)
}

func (m Model) check() error {
	switch {
	case m.Kind == "linear" && len(m.Hidden) > 0:
		return jobfile.BadKey("model.hidden", `is for model.kind = "mlp": a linear model has no hidden layers`)
	case m.Kind == "mlp" && (len(m.Hidden) == 0 || len(m.Hidden) > maxHiddenLayers):
		return jobfile.BadKey("model.hidden", "must list from 1 to %d layers, not %d", maxHiddenLayers, len(m.Hidden))
	}
	for _, units := range m.Hidden {
		if err := jobfile.Within("model.hidden", units, 1, maxHiddenUnits); err != nil {
			return err
		}
	}
	return jobfile.OneOf("model.kind", m.Kind, "mlp", "linear")
}

func (o Optimizer) check() error {
	if o.Kind == "adamw" && o.Momentum != 0 {
		return jobfile.BadKey("optimizer.momentum", `is for optimizer.kind = "sgd", not "adamw"`)
	}
	return firstError(
		jobfile.OneOf("optimizer.kind", o.Kind, "adamw", "sgd"),
		rate("optimizer.lr", o.LR),
		rate("optimizer.weight_decay", o.WeightDecay),
		fraction("optimizer.momentum", o.Momentum),
	)
}

func (s Summaries) check() error {
	for _, name := range slices.Sorted(maps.Keys(s.Every)) {
		key := "summaries.every." + name
		if !slices.Contains(collections, name) {
			return jobfile.BadKey(key, `is not a collection: name "%s"`, strings.Join(collections, `" or "`))
		}
		if err := jobfile.Within(key, s.Every[name], 0, maxSteps); err != nil {
			return err
		}
	}
	return nil
}

func rate(key string, value float64) error {
	if value >= 0 && value <= math.MaxFloat32 {
		return nil
	}
	return jobfile.BadKey(key, "must be at least 0 and finite as a float32, not %v", value)
}

func fraction(key string, value float64) error {
	if value >= 0 && value < 1 {
		return nil
	}
	return jobfile.BadKey(key, "must be at least 0 and below 1, not %v", value)
}

func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
