package models

import (
	"fmt"
	"maps"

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
