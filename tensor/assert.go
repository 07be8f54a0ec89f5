package tensor

import (
	"errors"
	"fmt"
	"math"
	"strings"
)

// AssertNoEntriesWithModulusZero returns an error that names the first entry
// of t that is zero or NaN, after an optional message. A subnormal entry passes.
func AssertNoEntriesWithModulusZero(t Tensor, message ...string) error {
	return t.assertNone("AssertNoEntriesWithModulusZero", message, "has no modulus above zero", func(c *castChunk, i int) bool {
		return isZero(c, i) || math.IsNaN(c.real[i]) || math.IsNaN(c.imag[i])
	})
}

// AssertZeroImagPart returns an error that names the first entry of t whose
// imaginary part is not zero, after an optional message. A real tensor passes.
func AssertZeroImagPart(t Tensor, message ...string) error {
	if t.Valid() && !t.dtype.IsComplex() {
		return nil
	}
	return t.assertNone("AssertZeroImagPart", message, "has an imaginary part", func(c *castChunk, i int) bool {
		return c.imag[i] != 0
	})
}

// AssertIsBatchMatrix returns an error, after an optional message, if s is
// known to have fewer than two axes. Unknown rank passes.
func AssertIsBatchMatrix(s Shape, message ...string) error {
	if s.ranked && s.rank < 2 {
		return afterMessage(message, fmt.Errorf("tensor: AssertIsBatchMatrix: shape %s has fewer than two axes", s))
	}
	return nil
}

// AssertCompatibleMatrixDimensions returns an error that names both shapes,
// after an optional message, unless a's matrices may have as many columns as
// b's have rows. What is unknown passes, and batch dimensions are not compared.
func AssertCompatibleMatrixDimensions(a, b Shape, message ...string) error {
	var fault string
	switch columns, rows := a.Dim(-1), b.Dim(-2); {
	case errors.Join(AssertIsBatchMatrix(a), AssertIsBatchMatrix(b)) != nil:
		fault = "a matrix needs two axes"
	case columns != Unknown && rows != Unknown && columns != rows:
		fault = fmt.Sprintf("%d columns meet %d rows", columns, rows)
	default:
		return nil
	}
	return afterMessage(message, fmt.Errorf("tensor: AssertCompatibleMatrixDimensions: shapes %s and %s do not multiply: %s", a, b, fault))
}

func (t *Tensor) assertNone(op string, message []string, fault string, bad func(*castChunk, int) bool) error {
	if !t.Valid() {
		return afterMessage(message, errNone(op))
	}
	index, found := t.find(bad)
	if !found {
		return nil
	}
	offset := 0
	for axis, i := range index {
		offset += i * t.strides[axis]
	}
	return afterMessage(message, fmt.Errorf("tensor: %s: the entry at index %s of %s %s: %s",
		op, dimsText(index), t.typeText(), fault, t.entryText(offset, "%v")))
}

func afterMessage(message []string, err error) error {
	if text := strings.Join(message, " "); text != "" {
		return fmt.Errorf("%s: %w", text, err)
	}
	return err
}

func isZero(c *castChunk, i int) bool { return c.ints[i] == 0 && c.real[i] == 0 && c.imag[i] == 0 }

// find returns the index of the first entry that matches, in row-major order.
func (t *Tensor) find(matches func(*castChunk, int) bool) ([]int, bool) {
	// Along a broadcast axis the first entry stands for all.
	distinct := *t
	for axis := range t.rank {
		if t.strides[axis] == 0 {
			distinct.dims[axis] = min(t.dims[axis], 1)
		}
	}
	for done, chunk := range distinct.chunks {
		for i := range chunk.n {
			if !matches(chunk, i) {
				continue
			}
			index, rest := make([]int, t.rank), done+i
			for axis := t.rank - 1; axis >= 0; axis-- {
				index[axis], rest = rest%distinct.dims[axis], rest/distinct.dims[axis]
			}
			return index, true
		}
	}
	return nil, false
}
