package predictor

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/forward"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/tensor"
)

// The keys of a job's metadata, each of which holds JSON.
const (
	metadataModel         = "model"
	metadataPreprocessing = "preprocessing"
	// MetadataLanguage takes the place of both in a language model.
	MetadataLanguage = "language_model"
)

// ErrLanguageModel is the fault of restoring a model that has no rows.
var ErrLanguageModel = errors.New(`holds a language model, which predicts no rows: use "lockstep generate", or from Go package language`)

// ErrNoModel is the fault of weights that were saved by another program.
var ErrNoModel = errors.New("holds no trained model: its metadata lacks the model or the preprocessing")

// Describe returns the metadata that [Restore] needs besides the weights.
func Describe(keys models.Keys, encoder *encode.Encoder) (map[string]string, error) {
	keys.Freeze = nil // It concerns training alone.
	config, err := json.Marshal(keys)
	if err != nil {
		return nil, err
	}
	preprocessing, err := json.Marshal(encoder)
	return map[string]string{metadataModel: string(config), metadataPreprocessing: string(preprocessing)}, err
}

// ReadDescription reads what [Describe] wrote.
func ReadDescription(metadata map[string]string) (keys models.Keys, encoder *encode.Encoder, err error) {
	if metadata[MetadataLanguage] != "" {
		return keys, nil, ErrLanguageModel
	}
	if metadata[metadataModel] == "" || metadata[metadataPreprocessing] == "" {
		return keys, nil, ErrNoModel
	}
	if err := json.Unmarshal([]byte(metadata[metadataModel]), &keys); err != nil {
		return keys, nil, fmt.Errorf("the model's description: %w", err)
	}
	if encoder, err = encode.Parse(metadata[metadataPreprocessing]); err != nil {
		return keys, nil, fmt.Errorf("the model's preprocessing: %w", err)
	}
	return keys, encoder, nil
}

// Restore rebuilds a trained model, and the encoder of its rows.
func Restore(metadata map[string]string, weights map[string]tensor.Tensor, kinds models.Kinds) (*Predictor, error) {
	keys, encoder, err := ReadDescription(metadata)
	if err != nil {
		return nil, err
	}
	problem := forward.ProblemOf(encoder, 0)
	m, err := models.Build(keys, problem, kinds)
	if err != nil {
		return nil, err
	}
	if err := m.SetWeights(weights); err != nil {
		return nil, err
	}
	return newPredictor(m, keys, encoder, problem.Blueprint)
}
