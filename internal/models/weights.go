package models

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// addBuffers puts the network's buffers among its weights, and lists each only once.
func (m *Model) addBuffers() error {
	listed, params := m.Buffers, maps.Clone(m.Weights)
	var all paramList
	m.Buffers = nil
	for _, buffer := range listed {
		switch {
		case params[buffer.Name].Valid():
			return fmt.Errorf("%q is among both the network's Params and its Buffers, but a buffer is not trained", buffer.Name)
		case !(buffer.Momentum >= 0 && buffer.Momentum <= 1):
			return fmt.Errorf("buffer %q has the Momentum %v, which must be from 0 to 1", buffer.Name, buffer.Momentum)
		case !m.Weights[buffer.Name].Valid():
			m.Buffers, m.Weights[buffer.Name] = append(m.Buffers, buffer), buffer.Tensor
		}
		all = append(all, nn.Param{Name: buffer.Name, Tensor: buffer.Tensor})
	}
	_, err := nn.Weights(all)
	return err
}

// ParamWeights returns the Weights that are no buffers.
func (m *Model) ParamWeights() map[string]tensor.Tensor {
	weights := maps.Clone(m.Weights)
	for _, buffer := range m.Buffers {
		delete(weights, buffer.Name)
	}
	return weights
}

// SetWeights copies in tensors that must be exactly the network's. It ignores the count of
// batches that PyTorch saves beside running statistics, which a fixed momentum does not need.
func (m *Model) SetWeights(tensors map[string]tensor.Tensor) error {
	tensors = maps.Clone(tensors)
	for _, buffer := range m.Buffers {
		layer, isMean := strings.CutSuffix(buffer.Name, "running_mean")
		if count := layer + "num_batches_tracked"; isMean && !m.Weights[count].Valid() {
			delete(tensors, count)
		}
	}
	return CopyWeights(m.Weights, tensors)
}

// CopyWeights fills weights from tensors of any float type, which must have exactly their names and shapes.
func CopyWeights(weights, tensors map[string]tensor.Tensor) error {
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
