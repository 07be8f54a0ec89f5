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
	maxClassWeight  = 1e9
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
	// Audit and CheckpointEvery change no result, and are no part of the job's
	// identity. A CheckpointEvery of zero leaves the choice to the coordinator.
	Audit           bool          `toml:"audit"`
	CheckpointEvery time.Duration `toml:"checkpoint_every,omitempty"`

	Data      dataKeys      `toml:"data"`
	Model     modelKeys     `toml:"model"`
	Loss      lossKeys      `toml:"loss"`
	Optimizer optimizerKeys `toml:"optimizer"`
	Summaries summariesKeys `toml:"summaries"`

	// stated lists the keys that were given, of those that could be suited to the data.
	stated []string
}

// summariesKeys says how often summaries are written.
type summariesKeys struct {
	// Every gives the steps between writes of a collection, or 0 for never. Unless they are
	// listed, "gradients" and "weights" are written now and then, and the others at every step.
	Every map[string]int64 `toml:"every,omitempty"`
}

// dataKeys says what a job learns from: tables with a Target, or arrays with label files.
type dataKeys struct {
	Train            string `toml:"train" json:"-"`
	TrainLabels      string `toml:"train_labels,omitempty" json:"-"`
	Validation       string `toml:"validation,omitempty" json:"-"`
	ValidationLabels string `toml:"validation_labels,omitempty" json:"-"`
	// ValidationFraction is the share of Train held out when Validation is empty.
	ValidationFraction float64 `toml:"validation_fraction" json:"validation_fraction"`
	data.Options
}

// modelKeys describes the network.
type modelKeys struct {
	// Kind is "mlp", "linear", "text" or the name of a user's [Kind]. If it is
	// empty, chooseDefaults takes "text" for data with text, and otherwise "mlp".
	Kind string `toml:"kind,omitempty" json:"kind"`
	// Init is a safetensors file of weights to start from.
	Init string `toml:"init,omitempty" json:"-"`
	// Keys points to the keys of a user's kind, which may reuse the names below.
	Keys any `toml:"-" json:"keys,omitempty"`
	// Hidden holds the widths of the hidden layers.
	Hidden []int `toml:"hidden,omitempty" json:"hidden,omitempty"`
	// Dropout is the share of each hidden layer, and of the embedding, that training sets to zero.
	Dropout float64 `toml:"dropout,omitempty" json:"dropout,omitempty"`
	// Embedding is the width of the text model's word vectors.
	Embedding int `toml:"embedding,omitempty" json:"embedding,omitempty"`
}

// lossKeys weighs the classes, so that a rare one can count for more.
type lossKeys struct {
	// Balance gives every class the same total weight.
	Balance bool `toml:"balance,omitempty" json:"balance,omitempty"`
	// ClassWeights multiplies the weight of the classes that it names.
	ClassWeights map[string]float64 `toml:"class_weights,omitempty" json:"class_weights,omitempty"`
}

// optimizerKeys describes the update, which follows PyTorch's formulas.
type optimizerKeys struct {
	// Kind is "adamw" or "sgd".
	Kind        string  `toml:"kind" json:"kind"`
	LR          float64 `toml:"lr" json:"lr"`
	WeightDecay float64 `toml:"weight_decay" json:"weight_decay"`
	// Momentum is for "sgd" alone.
	Momentum float64 `toml:"momentum,omitempty" json:"momentum"`
	// ClipNorm scales the gradient down where its global norm is above this. Zero turns that off.
	ClipNorm float64 `toml:"clip_norm,omitempty" json:"clip_norm,omitempty"`
	// Warmup is the number of steps over which the rate rises to LR.
	Warmup int `toml:"warmup,omitempty" json:"warmup,omitempty"`
	// Schedule is what the rate does after that: "constant", "cosine" or "step".
	Schedule string `toml:"schedule" json:"schedule"`
	// The "step" schedule multiplies the rate by Gamma every StepSize steps.
	StepSize int     `toml:"step_size,omitempty" json:"step_size,omitempty"`
	Gamma    float64 `toml:"gamma,omitempty" json:"gamma,omitempty"`
}

// paths returns the job's files by key, which is also their name as inputs.
func (j *jobKeys) paths() map[string]*string {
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
func (j *jobKeys) check() error {
	return cmp.Or(
		jobkey.Within("seed", j.Seed, 0, math.MaxInt64),
		jobkey.Within("replicas", j.Replicas, 1, maxReplicas),
		j.checkLength(),
		j.settings().check(),
		j.Summaries.check(j.Model.Keys != nil),
		j.Data.checkFiles(),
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

func (d dataKeys) checkFiles() error {
	table := d.Target != ""
	switch {
	case d.Train == "":
		return jobkey.Bad(inputTrain, "is missing: name the file to train on")
	case table && d.TrainLabels != "":
		return jobkey.Bad(inputTrainLabels, "is for arrays and data.target is for tables: keep one")
	case table && d.ValidationLabels != "":
		return jobkey.Bad(inputValidationLabels, "is for arrays and data.target is for tables: keep one")
	case !table && d.TrainLabels == "":
		return jobkey.Bad("data.target", "is missing: name the column to predict, or set data.train_labels for an array")
	case !table && d.Validation != "" && d.ValidationLabels == "":
		return jobkey.Bad(inputValidation, "needs data.validation_labels")
	case d.Validation == "" && d.ValidationLabels != "":
		return jobkey.Bad(inputValidationLabels, "needs data.validation")
	}
	return nil
}

func (d dataKeys) check() error {
	return cmp.Or(d.Check(), jobkey.Fraction("data.validation_fraction", d.ValidationFraction))
}

func (m modelKeys) check() error {
	for _, key := range []struct {
		name  string
		set   bool
		kinds []string
	}{
		{"model.hidden", len(m.Hidden) > 0, []string{kindMLP, kindText}},
		{"model.dropout", m.Dropout != 0, []string{kindMLP, kindText}},
		{"model.embedding", m.Embedding != 0, []string{kindText}},
	} {
		if key.set && m.Kind != "" && !slices.Contains(key.kinds, m.Kind) {
			return jobkey.Bad(key.name, `is for model.kind = "%s", not %q`, strings.Join(key.kinds, `" or "`), m.Kind)
		}
	}
	if len(m.Hidden) > maxHiddenLayers {
		return jobkey.Bad("model.hidden", "must list from 1 to %d layers, not %d", maxHiddenLayers, len(m.Hidden))
	}
	for _, units := range m.Hidden {
		if err := jobkey.Within("model.hidden", units, 1, maxHiddenUnits); err != nil {
			return err
		}
	}
	return cmp.Or(jobkey.Fraction("model.dropout", m.Dropout), jobkey.Within("model.embedding", m.Embedding, 0, maxHiddenUnits))
}

func (l lossKeys) check() error {
	for _, class := range slices.Sorted(maps.Keys(l.ClassWeights)) {
		if weight := l.ClassWeights[class]; !(weight >= 1/maxClassWeight && weight <= maxClassWeight) {
			return jobkey.Bad("loss.class_weights."+class, "must be from %g to %g, not %v", 1/maxClassWeight, maxClassWeight, weight)
		}
	}
	return nil
}

func (o optimizerKeys) check() error {
	stepwise := o.Schedule == scheduleStep
	switch {
	case o.Kind == "adamw" && o.Momentum != 0:
		return jobkey.Bad("optimizer.momentum", `is for optimizer.kind = "sgd", not "adamw"`)
	case stepwise && o.StepSize <= 0:
		return jobkey.Bad("optimizer.step_size", `must say after how many steps the "step" schedule lowers the rate`)
	case !stepwise && o.StepSize != 0:
		return jobkey.Bad("optimizer.step_size", `is for optimizer.schedule = "step"`)
	case !stepwise && o.Gamma != 0:
		return jobkey.Bad("optimizer.gamma", `is for optimizer.schedule = "step"`)
	}
	return cmp.Or(
		jobkey.OneOf("optimizer.kind", o.Kind, "adamw", "sgd"),
		jobkey.Rate("optimizer.lr", o.LR),
		jobkey.Rate("optimizer.weight_decay", o.WeightDecay),
		jobkey.Fraction("optimizer.momentum", o.Momentum),
		jobkey.Rate("optimizer.clip_norm", o.ClipNorm),
		jobkey.Within("optimizer.warmup", int64(o.Warmup), 0, maxSteps),
		jobkey.OneOf("optimizer.schedule", o.Schedule, scheduleConstant, scheduleCosine, scheduleStep),
		jobkey.Fraction("optimizer.gamma", o.Gamma),
	)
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
