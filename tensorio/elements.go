package tensorio

import (
	"errors"
	"io"
	"slices"

	"github.com/lockstep/lockstep/tensor"
)

// dtypeIn finds a dtype by the name that a format has for it.
func dtypeIn(names map[tensor.DType]string, name string) (tensor.DType, bool) {
	for dtype, candidate := range names {
		if candidate == name {
			return dtype, true
		}
	}
	return 0, false
}

// checkBools refuses the bytes that Go cannot take for a bool.
func checkBools(dtype tensor.DType, data []byte) error {
	if dtype == tensor.Bool && slices.ContainsFunc(data, func(b byte) bool { return b > 1 }) {
		return errors.New("a bool is neither 0 nor 1")
	}
	return nil
}

// writeElements writes t in row-major order, copying it only if it is not contiguous.
func writeElements(w io.Writer, t tensor.Tensor) error {
	if !t.IsContiguous() {
		if _, err := tensor.SizeOf(t.DType(), t.Dims()...); err != nil {
			return err
		}
	}
	_, err := w.Write(t.Bytes())
	return err
}
