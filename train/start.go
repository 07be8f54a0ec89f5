package train

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/predictor"
	"github.com/lockstep/lockstep/internal/safetensors"
	"github.com/lockstep/lockstep/replica"
)

// A start is the model that model.init names, for a job on rows.
type start struct {
	name    string
	tensors []safetensors.Stored
	// The encoder is nil for a file without our metadata. For one whose metadata cannot be read, unreadable says why.
	keys       models.Keys
	encoder    *encode.Encoder
	unreadable error
}

// openStart returns nil for a job without model.init.
func openStart(inputs map[string]replica.Input) (*start, error) {
	input, given := inputs[inputInit]
	if !given {
		return nil, nil
	}
	tensors, metadata, err := safetensors.List(input.SectionReader)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", input.Name, err)
	}
	s := &start{name: input.Name, tensors: tensors}
	switch s.keys, s.encoder, err = predictor.ReadDescription(metadata); {
	case errors.Is(err, predictor.ErrLanguageModel):
		return nil, fmt.Errorf(`%s holds a language model; to train that further, set data.task = "language"`, input.Name)
	case !errors.Is(err, predictor.ErrNoModel):
		s.unreadable = err
	}
	return s, nil
}

// base returns the preprocessing that the job keeps, if there is any.
func (s *start) base() *encode.Encoder {
	if s == nil {
		return nil
	}
	return s.encoder
}

// lendKeys gives the job the shape of the model, as far as the job does not state its own.
func (s *start) lendKeys(j *jobKeys, kinds models.Kinds) (warnings []string) {
	if s == nil || s.encoder == nil {
		if s != nil && s.unreadable != nil {
			warnings = append(warnings, fmt.Sprintf("warning: %s: %v; so only its weights are used, which may not suit the new preprocessing", s.name, s.unreadable))
		}
		return warnings
	}
	if shape, _, err := s.encoder.PictureShape(); err == nil && j.Data.fromFolders() && j.Data.ImageSize == nil {
		j.Data.ImageSize = []int{shape.Height, shape.Width}
	}
	m, from := &j.Model, s.keys
	if _, isOwn := kinds.Find(from.Kind); isOwn || from.Own != nil || m.Own != nil || m.Kind != from.Kind && m.Kind != "" && !j.kindIsDefault {
		return nil
	}
	m.Kind, m.Embedding, m.Stem = from.Kind, cmp.Or(m.Embedding, from.Embedding), cmp.Or(m.Stem, from.Stem)
	if m.Kind != models.Linear && m.Kind != models.ResNet && j.open("model.hidden", m.Hidden == nil) {
		m.Hidden, j.stated = append([]int{}, from.Hidden...), append(j.stated, "model.hidden")
	}
	if m.Channels == nil {
		m.Channels = from.Channels
	}
	if m.Blocks == nil {
		m.Blocks = from.Blocks
	}
	return nil
}

// load replaces the random weights of a model that takes the rows of that encoder.
func (s *start) load(m *models.Model, e *encode.Encoder) (err error) {
	if outputs, changed := s.keptOutputs(e); changed {
		err = m.LoadWithNewOutputs(s.tensors, outputs)
	} else {
		err = m.LoadWeights(s.tensors)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.name, err)
	}
	return nil
}

// keptOutputs returns, for each output under the encoder, the output of the start that it stands for, or -1.
// A run of the first release inherited nothing, and took all the weights as they were.
func (s *start) keptOutputs(e *encode.Encoder) (outputs []int, changed bool) {
	if s.encoder == nil || !e.Recipe().Inherited || e.TargetCount() == 0 {
		return nil, false
	}
	isSame := func(a, b encode.Target) bool { return a.Scaling == b.Scaling && slices.Equal(a.Classes, b.Classes) }
	before, now := s.encoder.Targets(), e.Targets()
	if slices.EqualFunc(before, now, isSame) {
		return nil, false
	}
	if e.Classes() == nil {
		for i, target := range now {
			if outputs = append(outputs, -1); i < len(before) && isSame(before[i], target) && s.encoder.Classes() == nil {
				outputs[i] = i
			}
		}
		return outputs, true
	}
	places := map[string]int{}
	for i, class := range s.encoder.Classes() {
		places[class] = i + 1
	}
	for _, class := range e.Classes() {
		outputs = append(outputs, places[class]-1)
	}
	return outputs, true
}
