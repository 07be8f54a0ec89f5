package models

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/safetensors"
	"github.com/lockstep/lockstep/internal/weightless"
	"github.com/lockstep/lockstep/tensor"
)

// LoadWithNewOutputs is [Model.LoadWeights] for a model with other outputs than the tensors were trained for.
// Output i takes the weights of the tensors' output kept[i], or stays as it was built if that is -1.
func (m *Model) LoadWithNewOutputs(tensors []safetensors.Stored, kept []int) error {
	layer := m.outputLayer(len(kept))
	if len(layer) == 0 {
		return errors.New("the targets differ from its own, and the network has no last layer with a row of weights for each output")
	}
	// The old layer is loaded in its own shape, which checks it as any other weight is.
	old := *m
	old.Weights = maps.Clone(m.Weights)
	for _, stored := range tensors {
		if !slices.Contains(layer, stored.Name) || len(stored.Shape) == 0 || stored.Shape[0] <= slices.Max(kept) {
			continue
		}
		dims := m.Weights[stored.Name].Dims()
		if dims[0] = stored.Shape[0]; !slices.Equal(dims, stored.Shape) {
			continue
		}
		var err error
		if old.Weights[stored.Name], err = tensor.Zeros(tensor.Float32, dims...); err != nil {
			return err
		}
	}
	if err := old.LoadWeights(tensors); err != nil {
		return err
	}
	for _, name := range layer {
		from, to := old.Weights[name], m.Weights[name]
		rowBytes := len(to.Bytes()) / len(kept)
		for output, source := range kept {
			if source >= 0 && source < from.Dim(0) && !weightless.IsBlank(to) {
				copy(to.Bytes()[output*rowBytes:][:rowBytes], from.Bytes()[source*rowBytes:])
			}
		}
	}
	return nil
}

// outputLayer names the weights of the last layer that has a row for each of so many outputs, such as "4.weight" and "4.bias".
func (m *Model) outputLayer(outputs int) (names []string) {
	layerOf := func(name string) string { return name[:max(strings.LastIndexByte(name, '.'), 0)] }
	for _, p := range slices.Backward(m.Params) {
		if p.Tensor.Rank() > 0 && p.Tensor.Dim(0) == outputs && (names == nil || layerOf(p.Name) == layerOf(names[0])) {
			names = append(names, p.Name)
		}
	}
	return names
}
