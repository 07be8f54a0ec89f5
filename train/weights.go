package train

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

// The keys of a job's metadata, each of which holds JSON.
const (
	metadataModel         = "model"
	metadataPreprocessing = "preprocessing"
)

// describe returns what [restoreNetwork] needs besides the weights.
func describe(model modelKeys, encoder *data.Encoder) (map[string]string, error) {
	config, err := json.Marshal(model)
	if err != nil {
		return nil, err
	}
	preprocessing, err := json.Marshal(encoder)
	return map[string]string{metadataModel: string(config), metadataPreprocessing: string(preprocessing)}, err
}

// restoreNetwork rebuilds a trained network, and the encoder of its rows.
func restoreNetwork(metadata map[string]string, weights map[string]tensor.Tensor, kinds []Kind) (Network, *data.Encoder, error) {
	if metadata[metadataModel] == "" || metadata[metadataPreprocessing] == "" {
		return nil, nil, errors.New("holds no trained model: its metadata lacks the model or the preprocessing")
	}
	var model modelKeys
	if err := json.Unmarshal([]byte(metadata[metadataModel]), &model); err != nil {
		return nil, nil, fmt.Errorf("the model's description: %w", err)
	}
	encoder := new(data.Encoder)
	if err := json.Unmarshal([]byte(metadata[metadataPreprocessing]), encoder); err != nil {
		return nil, nil, fmt.Errorf("the model's preprocessing: %w", err)
	}
	network, err := model.build(blueprintOf(encoder, 0), kinds)
	if err != nil {
		return nil, nil, err
	}
	return network, encoder, setWeights(network, weights)
}

// UnmarshalJSON keeps a user's keys as JSON, for their [Kind] to read.
func (m *modelKeys) UnmarshalJSON(text []byte) error {
	type plain modelKeys
	var keys json.RawMessage
	*m = modelKeys{Keys: &keys}
	err := decodeStrictly(text, (*plain)(m))
	if keys == nil {
		m.Keys = nil
	}
	return err
}

// startFrom replaces the random weights by those of a safetensors file.
func startFrom(network Network, init replica.Input) error {
	file, err := tensorio.ReadSafetensors(init, init.Size())
	if err == nil {
		err = setWeights(network, file.Tensors)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", init.Name, err)
	}
	return nil
}

// setWeights copies in tensors that must be exactly the network's.
func setWeights(network Network, tensors map[string]tensor.Tensor) error {
	weights, err := nn.Weights(network)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		value, err := asWeight(tensors[name], weights[name].Dims())
		if err != nil {
			return fmt.Errorf("tensor %q %w", name, err)
		}
		if err := tensor.Copy(weights[name], value); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		if !weights[name].Valid() {
			return fmt.Errorf("tensor %q is no weight of this model; check the keys under [model]", name)
		}
	}
	return nil
}

var floatTypes = []tensor.DType{tensor.Float16, tensor.BFloat16, tensor.Float32, tensor.Float64}

func asWeight(t tensor.Tensor, shape []int) (tensor.Tensor, error) {
	switch {
	case !t.Valid():
		return t, fmt.Errorf("is missing, and the model needs one of shape %v", shape)
	case !slices.Equal(t.Dims(), shape):
		return t, fmt.Errorf("has shape %v, but the model needs %v", t.Dims(), shape)
	case !slices.Contains(floatTypes, t.DType()):
		return t, fmt.Errorf("is %v, but weights are floats", t.DType())
	}
	weight, err := tensor.Cast(t, tensor.Float32)
	if err == nil && !tensor.AllFinite(weight) {
		err = errors.New("holds a value that is not a finite float32")
	}
	return weight, err
}
