package tensorio

import (
	"maps"
	"slices"

	"github.com/lockstep/lockstep/tensor"
)

// Safetensors is what a safetensors file holds.
type Safetensors struct {
	Tensors  map[string]tensor.Tensor
	Metadata map[string]string
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
