package wire

import (
	"testing"

	"github.com/lockstep/lockstep/internal/testing/testbed"
	"github.com/lockstep/lockstep/tensor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func zeros(_ string, dtype tensor.DType, dims []int) (tensor.Tensor, error) {
	return tensor.Zeros(dtype, dims...)
}

func TestABorrowerGetsTheBytesUntilTheyAreRecalled(t *testing.T) {
	lender := NewLender()
	tensors := map[string]tensor.Tensor{"large": noise(t, tensor.Float32, 3, 100_001), "none": noise(t, tensor.Int64, 0, 2), "one": noise(t, tensor.Uint8)}
	pledge, lent := lender.Pledge(), Lend(tensors)
	if err := CheckPledge(pledge); err != nil {
		testbed.Skip(t, "this sandbox forbids reading another process's memory: "+err.Error())
	}
	got, err := Borrow(pledge, lent, zeros)
	require.NoError(t, err)
	require.Len(t, got, len(tensors))
	for name, want := range tensors {
		assert.Equal(t, want.Dims(), got[name].Dims())
		assert.Equal(t, want.Bytes(), got[name].Bytes())
	}

	_, err = Borrow(pledge, lent, func(name string, dtype tensor.DType, dims []int) (tensor.Tensor, error) {
		lender.Recall()
		return zeros(name, dtype, dims)
	})
	require.ErrorIs(t, err, ErrRecalled, "a recall in the middle of the copy")
	require.NoError(t, CheckPledge(lender.Pledge()))
}

func TestALoanOfMemoryThatIsNotThereIsAnError(t *testing.T) {
	lender := NewLender()
	lent := Lend(map[string]tensor.Tensor{"x": noise(t, tensor.Float32, 4)})
	lent[0].Address = 8
	_, err := Borrow(lender.Pledge(), lent, zeros)
	require.ErrorContains(t, err, "reading the memory of process")
}
