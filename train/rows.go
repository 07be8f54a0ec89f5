package train

import (
	"bytes"
	"io"
	"slices"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/sample"
	"github.com/lockstep/lockstep/internal/forward"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/predictor"
	"github.com/lockstep/lockstep/internal/runfolder"
	"github.com/lockstep/lockstep/replica"
)

// Validation takes its rows in chunks of about 1 MiB of activations, so that its
// memory does not grow with their number. The size depends on the model alone,
// as it decides the order in which the loss is added up.
const (
	chunkActivations = 1 << 18
	minChunkRows     = 16
	maxChunkRows     = 256
	// maxImageChunk is 16 MiB of activations, which the rows of a chunk of large images keep within.
	maxImageChunk = 1 << 22
)

// A rowSource is a table, an array or images.
type rowSource struct {
	dataset *data.Dataset
	start   *start // nil without model.init
}

// openStoredRows follows the preprocessing that the job has among its inputs. Only for a job that lacks it does it fit that anew.
func (s settings) openStoredRows(seed uint64, inputs map[string]replica.Input) (source, error) {
	var stored []byte
	start, err := openStart(inputs)
	if fitted, ok := inputs[runfolder.FittedInput]; ok && err == nil {
		stored, err = io.ReadAll(io.NewSectionReader(fitted, 0, fitted.Size()))
	}
	if err != nil {
		return nil, err
	}
	return s.openRows(seed, inputs, string(stored), start)
}

func (s settings) openRows(seed uint64, inputs map[string]replica.Input, stored string, start *start) (source, error) {
	config := data.Config{
		Train: filesOf(inputTrain, inputs), TrainLabels: fileOf(inputs[inputTrainLabels]),
		Validation: filesOf(inputValidation, inputs), ValidationLabels: fileOf(inputs[inputValidationLabels]),
		Options:            s.Data.Options,
		ValidationFraction: s.Data.ValidationFraction, Seed: seed,
		AnyTargets: s.Model.Own != nil, Stored: stored,
	}
	if stored == "" {
		config.Base = start.base()
	}
	if s.Model.IsConvolutional() {
		config.ImageKind = s.Model.Kind
	}
	if s.Data.Builtin == digitsPath {
		config.Train = []data.File{{Name: digitsPath, Content: io.NewSectionReader(bytes.NewReader(digitsCSV), 0, int64(len(digitsCSV)))}}
	}
	dataset, err := data.Load(config)
	return rowSource{dataset, start}, err
}

func (r rowSource) chooseDefaults(j *jobKeys) ([]string, error) {
	notes := slices.Concat(r.dataset.Notes, j.chooseDefaults(r.dataset))
	if j.Data.isDigits() {
		return nil, nil // The 64 pixels of the digits are no news to anyone.
	}
	return notes, nil
}

func (r rowSource) stepsPerEpoch(s settings) int64 {
	return sample.StepsPerEpoch(r.dataset.Train.Len(), s.Batch)
}

func (r rowSource) describe(keys models.Keys) (map[string]string, error) {
	return predictor.Describe(keys, r.dataset.Encoder)
}

func (r rowSource) newTrainer(spec replica.Spec, s settings, kinds models.Kinds, weightSeed uint64) (t *trainer, err error) {
	dataset := r.dataset
	problem := forward.ProblemOf(dataset.Encoder, weightSeed)
	activations := max(s.Model.Activations(problem.Blueprint), 1) // Data may have only IDs or words, and no target.
	if err := checkActivations(min(s.Batch, dataset.Train.Len()), spec.Replicas, activations, "use smaller images or fewer features"); err != nil {
		return nil, err
	}
	chunkRows := min(max(chunkActivations/activations, minChunkRows), maxChunkRows)
	if s.Model.IsConvolutional() {
		chunkRows = min(chunkRows, max(maxImageChunk/activations, 1))
	}
	augmenter, err := sample.NewAugmenter(dataset.Encoder.Image(), s.Data.Flip, s.Data.Shift, spec.Seed)
	if err != nil {
		return nil, err
	}
	t = &trainer{
		feed: rowFeed{dataset, augmenter, sample.NewSampler(dataset.Train.Len(), dataset.Train.Label, spec.Seed, s.Batch, spec.Replicas)},
		validation: validationPlan{
			rows: dataset.Validation.Len(), chunkRows: chunkRows, every: r.stepsPerEpoch(s),
		},
		blueprint: problem.Blueprint,
	}
	classWeights, err := s.Loss.weights(dataset)
	if err != nil {
		return nil, err
	}
	if t.model, err = models.Build(s.Model, problem, kinds); err != nil {
		return nil, err
	}
	if err = t.model.WeighLoss(problem, classWeights, s.Data.Weight != ""); err == nil && r.start != nil {
		err = r.start.load(t.model, dataset.Encoder)
	}
	return t, err
}

type rowFeed struct {
	dataset   *data.Dataset
	augmenter sample.Augmenter
	sampler   *sample.Sampler
}

func (f rowFeed) share(step int64, replica int) int { return len(f.sampler.Rows(step, replica)) }

func (f rowFeed) gatherTraining(b *encode.Batch, step int64, replica, rows int) error {
	chosen := f.sampler.Rows(step, replica)[:rows]
	if err := f.dataset.Train.Gather(b, chosen); err != nil {
		return err
	}
	f.augmenter.Apply(b, f.sampler.Epoch(step), chosen)
	return nil
}

func (f rowFeed) gatherValidation(b *encode.Batch, from, to int) error {
	var rows [maxChunkRows]int32
	for i := range to - from {
		rows[i] = int32(from + i)
	}
	return f.dataset.Validation.Gather(b, rows[:to-from])
}
