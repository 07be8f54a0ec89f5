package train

import (
	"cmp"

	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/internal/models"
)

const (
	keyGradientDType    = "gradient_dtype"
	gradientsInFloat32  = "float32"
	gradientsInBFloat16 = "bfloat16"
)

// settings is what a worker needs of a job besides its seed, replicas and
// inputs. It is part of the job's identity, so its JSON holds no path and no
// length: a run may move, and may be made longer.
type settings struct {
	Batch         int           `json:"batch"`
	Patience      int           `json:"patience,omitempty"`
	ValidateEvery int64         `json:"validate_every,omitempty"`
	GradientDType string        `json:"gradient_dtype,omitempty"`
	Data          dataSettings  `json:"data"`
	Model         models.Keys   `json:"model"`
	Loss          lossKeys      `json:"loss"`
	Optimizer     optimizerKeys `json:"optimizer"`
}

type dataSettings struct {
	dataKeys
	// Builtin names embedded data, which is no input as every worker has it.
	Builtin string `json:"builtin"`
}

func (j *jobKeys) settings() settings {
	s := settings{
		Batch: j.Batch, Patience: j.Patience, ValidateEvery: j.ValidateEvery, GradientDType: j.GradientDType,
		Data: dataSettings{dataKeys: j.Data}, Model: j.Model, Loss: j.Loss, Optimizer: j.Optimizer,
	}
	if j.Data.isDigits() {
		s.Data.Builtin = digitsPath
	}
	return s
}

func (s settings) check() error {
	return cmp.Or(
		jobkey.Within("batch", s.Batch, 1, maxBatch),
		jobkey.Within("patience", s.Patience, 0, maxEpochs),
		jobkey.Within("validate_every", s.ValidateEvery, 0, maxSteps),
		checkGradientDType(cmp.Or(s.GradientDType, gradientsInFloat32)),
		s.Data.check(), s.checkDataKeys(), s.Model.Check(), s.Loss.check(), s.Optimizer.check(),
	)
}

func checkGradientDType(name string) error {
	return jobkey.OneOf(keyGradientDType, name, gradientsInFloat32, gradientsInBFloat16)
}

// fixedLength reports whether the results depend on the run's length.
func (s settings) fixedLength() bool { return s.Optimizer.Schedule == scheduleCosine }
