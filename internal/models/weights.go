package models

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/tensor"
)

// SetWeights copies in tensors that must be exactly the network's.
func (m *Model) SetWeights(tensors map[string]tensor.Tensor) error {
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
