package train

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/data/corpus"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/programs/languagemodel"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
)

// A textSource is the tokens of a text, which stay on disk.
type textSource struct {
	origin            *languagemodel.Origin
	train, validation corpus.Tokens
}

func (s settings) openText(origin *languagemodel.Origin, inputs map[string]replica.Input) (source, error) {
	const least = 2 // one token to predict, and one to predict it from
	open := func(key string) (corpus.Tokens, error) {
		input, ok := inputs[key]
		if !ok {
			return corpus.Tokens{}, jobkey.Bad(key, "is missing: name the file to train on")
		}
		tokens := corpus.Open(input.SectionReader, origin.Tokenizer.Size())
		if tokens.Len() < least {
			return tokens, fmt.Errorf("%s has fewer than %d tokens, and a language model predicts one from another", input.Name, least)
		}
		return tokens, nil
	}
	all, err := open(inputTrain)
	if err != nil {
		return nil, err
	}
	text := textSource{origin: origin, train: all}
	if _, apart := inputs[inputValidation]; apart {
		text.validation, err = open(inputValidation)
	} else {
		text.train, text.validation = all.HoldOut(s.Data.ValidationFraction)
	}
	return text, err
}

// stepsPerEpoch counts the steps that draw as many tokens as the text has.
func (x textSource) stepsPerEpoch(s settings) int64 {
	return ceilDiv(corpus.Windows{Tokens: x.train, Context: s.Model.Context}.Count(), int64(s.Batch))
}

func (x textSource) describe(keys models.Keys) (map[string]string, error) {
	return x.origin.Describe(keys).Metadata()
}

func (x textSource) newTrainer(spec replica.Spec, s settings, kinds models.Kinds, weightSeed uint64) (*trainer, error) {
	context := s.Model.Context
	if int64(context) >= x.train.Len() {
		return nil, jobkey.Bad("model.context", "is %d, but the text has only %d tokens to train on, which allow at most %d", context, x.train.Len(), x.train.Len()-1)
	}
	if err := checkActivations(s.Batch, spec.Replicas, context*x.origin.Describe(s.Model).ActivationsPerToken(), "shorten model.context"); err != nil {
		return nil, err
	}
	m, err := x.origin.Build(s.Model, weightSeed, kinds)
	if err != nil {
		return nil, err
	}
	f := textFeed{
		train: corpus.Windows{Tokens: x.train, Context: context}, validation: corpus.Windows{Tokens: x.validation, Context: context},
		seed: spec.Seed, batch: s.Batch, replicas: spec.Replicas,
	}
	plan := planTextValidation(f.validation.Count(), m.Parameters(), spec, s)
	f.validationRows = plan.rows
	return &trainer{feed: f, validation: plan, model: m.Network, blueprint: m.Blueprint, sample: f.sampler(m)}, nil
}

type textFeed struct {
	train, validation corpus.Windows
	validationRows    int
	seed              uint64
	batch, replicas   int
}

func (f textFeed) share(_ int64, replica int) int {
	return f.firstRow(replica+1) - f.firstRow(replica)
}

// firstRow spreads the windows evenly over the tree of replicas, so that any two sibling subtrees, and so
// lanes and workers, differ by at most one. A batch has few windows, and each is much work.
func (f textFeed) firstRow(replica int) int {
	return int(ceilDiv(int64(replica)*int64(f.batch), int64(f.replicas)))
}

func (f textFeed) gatherTraining(b *encode.Batch, step int64, replica, rows int) error {
	from := f.firstRow(replica)
	return f.train.Random(b, f.seed, step, from, from+rows)
}

func (f textFeed) gatherValidation(b *encode.Batch, from, to int) error {
	return f.validation.Spread(b, f.validationRows, from, to)
}

// A sample continues the first tokens of the validation text. It is shorter for a large model, which reads all its weights for each token.
const (
	samplePrompt      = 8
	sampleTemperature = 0.8
	sampleWork        = 1 << 32 // tokens times parameters
	minSampleTokens   = 16
	maxSampleTokens   = 200
)

// sampler draws the same random numbers each time, so that two samples differ only by what was learnt.
func (f textFeed) sampler(m *languagemodel.Model) func(*tensor.Engine) (string, error) {
	text, workPerToken := f.validation, m.Parameters()
	if text.Len() == 0 {
		text = f.train
	}
	if !m.Keys.IsTransformer() {
		workPerToken *= int64(text.Context)
	}
	tokens := min(max(sampleWork/max(workPerToken, 1), minSampleTokens), maxSampleTokens)
	return func(engine *tensor.Engine) (string, error) {
		prompt, err := text.Read(0, samplePrompt)
		if err != nil {
			return "", err
		}
		return m.Sample(engine, prompt, languagemodel.Sampling{Tokens: int(tokens), Temperature: sampleTemperature, Seed: f.seed})
	}
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }
