package languagemodel

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/forward"
	"github.com/lockstep/lockstep/internal/models/transformer"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/tensor"
)

// A decoder continues one text.
type decoder interface {
	// Feed reads tokens, and returns the logits of the next one.
	Feed(tokens []int32) (logits []float32, err error)
}

func (m *Model) newDecoder(engine *tensor.Engine) decoder {
	if m.transformer != nil {
		return transformer.NewDecoder(m.transformer, engine)
	}
	return &windowDecoder{blueprint: m.Blueprint, engine: engine, runner: forward.NewRunner(m.Network, m.Blueprint, nil)}
}

// A windowDecoder serves a user's kind, which has no cache: it takes a whole window through the network for each token.
type windowDecoder struct {
	blueprint model.Blueprint
	engine    *tensor.Engine
	runner    *forward.Runner
	window    []int32
}

func (d *windowDecoder) Feed(tokens []int32) ([]float32, error) {
	if len(tokens) == 0 {
		return nil, errors.New("there is no token to continue from")
	}
	d.window = append(d.window, tokens...)
	d.window = d.window[max(len(d.window)-d.blueprint.Context, 0):]
	batch := encode.Batch{Rows: 1, Tokens: make([]int32, d.blueprint.Context)}
	copy(batch.Tokens, d.window)
	d.engine.Reset()
	if err := d.runner.Forward(d.engine, &batch, model.Pass{}); err != nil {
		return nil, err
	}
	logits, width, err := d.runner.Predict()
	if err == nil && width != d.blueprint.Vocabulary {
		err = fmt.Errorf("the task predicts %d numbers for each token, but generating needs a Predict that gives %d logits", width, d.blueprint.Vocabulary)
	}
	if err != nil {
		return nil, err
	}
	return logits[(len(d.window)-1)*width:][:width], nil
}
