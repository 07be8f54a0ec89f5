// Package language generates text with a language model, and measures how well the model predicts a text.
//
// [Load] a run, an exported file or a Hugging Face checkpoint, and then call [Model.Generate] or [Model.Loss].
// The same call gives the same result on every CPU, with any number of cores.
package language

import (
	"context"
	"io"
	"slices"

	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/programs/languagemodel"
	"github.com/lockstep/lockstep/model"
)

// A Model is a trained language model with its tokeniser. It needs no closing, and
// is safe for concurrent use. Each call computes on all the cores.
type Model struct{ model *languagemodel.Model }

// Load reads a run's folder, a file from "lockstep export", or the folder of a Llama
// checkpoint from Hugging Face. Kinds are the user's own, if the model is of one.
func Load(path string, kinds ...model.Kind) (*Model, error) {
	loaded, err := languagemodel.Load(path, kinds)
	if err != nil {
		return nil, err
	}
	return &Model{loaded}, nil
}

// Warnings has a message if the weights come from a run that is not finished.
func (m *Model) Warnings() []string { return slices.Clone(m.model.Warnings) }

// Options say how [Model.Generate] chooses its tokens. Name the fields that you set, as later releases may add some.
type Options struct {
	// Tokens is the most that are generated. The model may end its text sooner.
	Tokens int
	// Temperature divides the logits. At 0 the likeliest token is chosen, and 1 follows the model's own probabilities.
	Temperature float64
	// TopK leaves only so many of the likeliest tokens to choose from, unless it is 0.
	TopK int
	// Seed decides the choices.
	Seed uint64

	_ struct{}
}

// Generate writes the text that follows a prompt to w as it comes, without the prompt. Each write has whole UTF-8
// characters, with U+FFFD for bytes that form none. The prompt may be empty, and of a long one the model reads the end.
func (m *Model) Generate(ctx context.Context, w io.Writer, prompt string, o Options) error {
	tokens, err := m.model.Prompt(prompt)
	if err != nil {
		return err
	}
	return m.model.Generate(ctx, w, tokens, languagemodel.Sampling{Tokens: o.Tokens, Temperature: o.Temperature, TopK: o.TopK, Seed: o.Seed})
}

// Loss returns the mean loss in nats of every token after the text's first, and how many those are.
// The text may have any length, and is read as "lockstep eval" reads standard input.
func (m *Model) Loss(ctx context.Context, text io.Reader) (loss float64, tokens int64, err error) {
	const name = "the text"
	result, err := m.model.Evaluate(ctx, name, func(emit func([]int32) error) error { return m.model.Encoder().EncodeFile(text, name, emit) })
	if err != nil {
		return 0, 0, err
	}
	return result.Metrics[models.LossMetric], result.Tokens, nil
}
