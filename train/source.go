package train

import (
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/programs/languagemodel"
	"github.com/lockstep/lockstep/replica"
)

// A source is what a job learns from: the rows of a table or an array, or a text.
type source interface {
	// chooseDefaults settles the keys that the job left to the data, and says what it chose.
	chooseDefaults(j *jobKeys) (notes []string, err error)
	stepsPerEpoch(s settings) int64
	// newTrainer returns a trainer with its feed, its plan of validation, and its model with the first weights.
	// Their seed is the job's, except while the job is checked.
	newTrainer(spec replica.Spec, s settings, kinds models.Kinds, weightSeed uint64) (*trainer, error)
	// describe returns what it takes to use the weights.
	describe(keys models.Keys) (metadata map[string]string, err error)
}

// A feed gives the lanes their rows, which depend on its arguments alone.
type feed interface {
	// share returns how many rows a replica trains on at a step.
	share(step int64, replica int) int
	// gatherTraining overwrites b with the first of those rows.
	gatherTraining(b *encode.Batch, step int64, replica, rows int) error
	// gatherValidation overwrites b with a range of the rows to validate on.
	gatherValidation(b *encode.Batch, from, to int) error
}

// openSource reads the job's data from its inputs.
func (s settings) openSource(seed uint64, inputs map[string]replica.Input) (source, error) {
	if s.Data.Task != data.Language {
		return s.openStoredRows(seed, inputs)
	}
	origin, err := languagemodel.OpenOrigin(inputs)
	if err != nil {
		return nil, err
	}
	return s.openText(origin, inputs)
}
