package checkpointfile

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

const (
	stepMetadata = "lockstep.step"
	roleMetadata = "lockstep.role." // followed by a tensor's name
	weightRole   = "weight"
	stateRole    = "state"

	// writeBuffer gathers small tensors into few writes; large ones pass it by.
	writeBuffer = 64 << 10
)

// Write writes the state after a step, straight from its tensors. The weights name the tensors that are the model, and nil means all.
func Write(w io.Writer, step int64, state map[string]tensor.Tensor, weights []string) error {
	metadata := map[string]string{stepMetadata: strconv.FormatInt(step, 10)}
	role := stateRole
	if weights == nil {
		role = weightRole
	}
	for name := range state {
		metadata[roleMetadata+name] = role
	}
	for _, name := range slices.Sorted(slices.Values(weights)) {
		if _, ok := state[name]; !ok {
			return fmt.Errorf("weight %q is not in the state", name)
		}
		metadata[roleMetadata+name] = weightRole
	}
	out := bufio.NewWriterSize(w, writeBuffer)
	if err := tensorio.WriteSafetensors(out, tensorio.Safetensors{Tensors: state, Metadata: metadata}); err != nil {
		return err
	}
	return out.Flush()
}

// WeightNames returns the sorted names of the tensors that a checkpoint's metadata calls weights. It is never nil.
func WeightNames(contents tensorio.Safetensors) []string {
	names := []string{}
	for name := range contents.Tensors {
		if isWeight(contents.Metadata, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func isWeight(metadata map[string]string, name string) bool {
	return metadata[roleMetadata+name] == weightRole
}
