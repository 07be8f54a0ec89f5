package train

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/data/cache"
	"github.com/lockstep/lockstep/internal/forward"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/predictor"
	"github.com/lockstep/lockstep/internal/safetensors"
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

// A rowSource is a table or an array, which every worker holds in memory, or images, which may stay on disk.
type rowSource struct{ dataset *data.Dataset }

func (s settings) openRows(seed uint64, inputs map[string]replica.Input) (source, error) {
	// The inputs stand in for the paths, which settings do not hold.
	files := jobKeys{Data: s.Data.dataKeys}
	for key, path := range files.paths() {
		if *path = ""; inputs[key].SectionReader != nil {
			*path = key
		}
	}
	file := func(key string) data.File {
		return data.File{Name: inputs[key].Name, Content: inputs[key].SectionReader}
	}
	config := data.Config{
		Train: file(inputTrain), TrainLabels: file(inputTrainLabels),
		Validation: file(inputValidation), ValidationLabels: file(inputValidationLabels),
		Options:            s.Data.Options,
		ValidationFraction: s.Data.ValidationFraction, Seed: seed,
		AnyTargets: s.Model.Own != nil,
	}
	if s.Model.IsConvolutional() {
		// Reading an image from disk costs little beside its convolutions.
		config.ImageKind, config.Unpacker = s.Model.Kind, cache.Unpacked
	}
	if s.Data.Builtin == digitsPath {
		files.Data.Train = digitsPath
		config.Train = data.File{Name: digitsPath, Content: io.NewSectionReader(bytes.NewReader(digitsCSV), 0, int64(len(digitsCSV)))}
	}
	if err := files.Data.checkFiles(s.Model.Own != nil); err != nil {
		return nil, err
	}
	dataset, err := data.Load(config)
	return rowSource{dataset}, err
}

func (r rowSource) chooseDefaults(j *jobKeys) ([]string, error) {
	notes := slices.Concat(r.dataset.Notes, j.chooseDefaults(r.dataset))
	if j.Data.Train == digitsPath {
		return nil, nil // The 64 pixels of the digits are no news to anyone.
	}
	return notes, nil
}

func (r rowSource) stepsPerEpoch(s settings) int64 {
	return data.StepsPerEpoch(r.dataset.Train.Len(), s.Batch)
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
	augmenter, err := data.NewAugmenter(dataset.Encoder, s.Data.Options, spec.Seed)
	if err != nil {
		return nil, err
	}
	t = &trainer{
		feed: rowFeed{dataset, augmenter, data.NewSampler(&dataset.Train, spec.Seed, s.Batch, spec.Replicas)},
		validation: validationPlan{
			rows: dataset.Validation.Len(), chunkRows: chunkRows, every: r.stepsPerEpoch(s),
		},
		blueprint: problem.Blueprint,
	}
	if problem.ClassWeights, err = s.Loss.weights(dataset); err != nil {
		return nil, err
	}
	if t.model, err = models.Build(s.Model, problem, kinds); err != nil {
		return nil, err
	}
	if init, ok := spec.Inputs[inputInit]; ok {
		err = startFrom(init, t.model)
	}
	return t, err
}

// startFrom replaces the random weights by those of a safetensors file.
func startFrom(init replica.Input, m *models.Model) error {
	tensors, _, err := safetensors.List(init.SectionReader)
	if err == nil {
		err = m.LoadWeights(tensors)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", init.Name, err)
	}
	return nil
}

type rowFeed struct {
	dataset   *data.Dataset
	augmenter data.Augmenter
	sampler   *data.Sampler
}

func (f rowFeed) share(step int64, replica int) int { return len(f.sampler.Rows(step, replica)) }

func (f rowFeed) gatherTraining(b *data.Batch, step int64, replica, rows int) error {
	chosen := f.sampler.Rows(step, replica)[:rows]
	if err := f.dataset.Train.Gather(b, chosen); err != nil {
		return err
	}
	f.augmenter.Apply(b, f.sampler.Epoch(step), chosen)
	return nil
}

func (f rowFeed) gatherValidation(b *data.Batch, from, to int) error {
	var rows [maxChunkRows]int32
	for i := range to - from {
		rows[i] = int32(from + i)
	}
	return f.dataset.Validation.Gather(b, rows[:to-from])
}
