package conformance

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/tensor"
)

// Tensor is a recorded tensor: {"dtype", "shape", "data"} in row-major order,
// with [re, im] for a complex entry.
type Tensor struct{ tensor.Tensor }

// UnmarshalJSON refuses an entry that the dtype cannot hold, since rounding it
// could hide an altered answer.
func (t *Tensor) UnmarshalJSON(text []byte) error {
	var fields struct {
		DType string
		Shape []int
		Data  json.RawMessage
	}
	if err := decode(text, &fields); err != nil {
		return err
	}
	dtype, err := tensor.ParseDType(fields.DType)
	if err != nil {
		return err
	}
	values, err := entries(fields.Data, dtype.IsComplex())
	if err != nil {
		return err
	}
	wide, err := tensor.FromSlice(values)
	if err != nil {
		return err
	}
	flat, err := tensor.Cast(wide, dtype)
	if err != nil {
		return err
	}
	if held, err := widen(flat); err != nil || !slices.Equal(values, held) {
		return errors.Join(fmt.Errorf("%s cannot hold %s", dtype, fields.Data), err)
	}
	t.Tensor, err = flat.Reshape(fields.Shape...)
	return err
}

func entries(data []byte, pairs bool) ([]complex128, error) {
	var values []complex128
	if !pairs {
		var reals []float64
		err := decode(data, &reals)
		for _, v := range reals {
			values = append(values, complex(v, 0))
		}
		return values, err
	}
	var parts [][]float64
	err := decode(data, &parts)
	for _, v := range parts {
		if len(v) != 2 {
			return nil, fmt.Errorf("%v is not [re, im]", v)
		}
		values = append(values, complex(v[0], v[1]))
	}
	return values, err
}

func widen(t tensor.Tensor) ([]complex128, error) {
	wide, err := tensor.Cast(t, tensor.Complex128)
	if err != nil {
		return nil, err
	}
	return tensor.Data[complex128](wide)
}

// RequireEqual fails unless got has want's dtype, shape and entries. Entries
// compare with ==, since the recording drops the sign of zero.
func RequireEqual(t *testing.T, want Tensor, got tensor.Tensor) {
	t.Helper()
	require.Equal(t, want.DType(), got.DType())
	require.Equal(t, want.Dims(), got.Dims())
	wanted, err := widen(want.Tensor)
	require.NoError(t, err)
	values, err := widen(got)
	require.NoError(t, err)
	require.Truef(t, slices.Equal(wanted, values), "want %v, got %v", wanted, values)
}
