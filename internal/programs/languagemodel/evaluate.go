package languagemodel

import (
	"cmp"
	"context"
	"fmt"

	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/forward"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/tensor"
)

// A pass has enough tokens to share among the cores, unless their activations would take over 256 MiB.
const (
	maxPassTokens      = 2048
	maxPassActivations = 1 << 26
)

// An Evaluation is how a model does on a text.
type Evaluation struct {
	// Tokens counts those that were predicted, which are all but the first.
	Tokens  int64
	Metrics map[string]float64
}

// Evaluate measures the model on the tokens that read hands to emit, in consecutive windows. Name is the text's, for messages.
func (m *Model) Evaluate(ctx context.Context, name string, read func(emit func([]int32) error) error) (Evaluation, error) {
	e := evaluator{
		context: m.Keys.Context, passRows: max(min(maxPassActivations/m.ActivationsPerToken(), maxPassTokens)/m.Keys.Context, 1),
		runner: forward.NewRunner(m.Network, m.Blueprint, nil), score: forward.NewScore(m.Network),
	}
	var metrics map[string]float64
	err := m.withEngine(func(engine *tensor.Engine) error {
		e.engine = engine
		return models.Guard(func() (err error) {
			if err = read(func(tokens []int32) error { return e.add(ctx, tokens) }); err == nil {
				err = e.finish()
			}
			if err == nil {
				metrics = e.score.Figures()
			}
			return err
		})
	})
	if err == nil && e.tokens == 0 {
		err = fmt.Errorf("%s has fewer than 2 tokens, and a loss needs one to predict from another", name)
	}
	return Evaluation{Tokens: e.tokens, Metrics: metrics}, err
}

// An evaluator cuts a stream of tokens into windows, each of which begins with the last token of the one before.
type evaluator struct {
	context, passRows int

	engine *tensor.Engine
	runner *forward.Runner
	score  *forward.Score

	window []int32
	batch  encode.Batch
	tokens int64
}

func (e *evaluator) add(ctx context.Context, tokens []int32) error {
	for _, token := range tokens {
		if e.window = append(e.window, token); len(e.window) > e.context {
			e.endWindow()
		}
		if e.batch.Rows < e.passRows {
			continue
		}
		if err := cmp.Or(e.measure(), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (e *evaluator) endWindow() {
	e.batch.AddWindow(e.window, e.context)
	e.tokens += int64(len(e.window) - 1)
	e.window = append(e.window[:0], e.window[len(e.window)-1])
}

func (e *evaluator) finish() error {
	if len(e.window) > 1 {
		e.endWindow()
	}
	if e.batch.Rows == 0 {
		return nil
	}
	return e.measure()
}

func (e *evaluator) measure() error {
	defer e.batch.ClearWindows()
	e.engine.Reset()
	if err := e.runner.Forward(e.engine, &e.batch, model.Pass{}); err != nil {
		return err
	}
	return e.score.Add(e.runner)
}
