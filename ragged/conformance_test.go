package ragged_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/conformance"
	"github.com/lockstep/lockstep/ragged"
	"github.com/lockstep/lockstep/tensor"
)

type conversion struct {
	NumSegments *int   `json:"num_segments"`
	OutType     string `json:"out_type"`
	Want        conformance.Tensor
	Error       bool
}

func (c conversion) check(t *testing.T, convert func(tensor.Tensor, ...ragged.Option) (tensor.Tensor, error), input conformance.Tensor) {
	var options []ragged.Option
	if c.NumSegments != nil {
		options = append(options, ragged.NumSegments(*c.NumSegments))
	}
	if c.OutType != "" {
		options = append(options, ragged.OutDType(must(tensor.ParseDType(c.OutType))))
	}
	got, err := convert(input.Tensor, options...)
	require.Equal(t, c.Error, err != nil, "error: %v", err)
	if !c.Error {
		conformance.RequireEqual(t, c.Want, got)
	}
}

func TestConformanceRowSplitsToSegmentIDs(t *testing.T) {
	conformance.Replay(t, "row_splits_to_segment_ids", func(t *testing.T, c struct {
		conversion
		Splits conformance.Tensor
	}) {
		c.check(t, ragged.RowSplitsToSegmentIDs, c.Splits)
	})
}

func TestConformanceSegmentIDsToRowSplits(t *testing.T) {
	conformance.Replay(t, "segment_ids_to_row_splits", func(t *testing.T, c struct {
		conversion
		IDs conformance.Tensor `json:"segment_ids"`
	}) {
		c.check(t, ragged.SegmentIDsToRowSplits, c.IDs)
	})
}

func TestAnAlteredAnswerFailsTheReplay(t *testing.T) {
	conformance.RequireFailsWhenAltered(t, "TestConformanceRowSplitsToSegmentIDs", "row_splits_to_segment_ids", "want")
	conformance.RequireFailsWhenAltered(t, "TestConformanceSegmentIDsToRowSplits", "segment_ids_to_row_splits", "want")
}

func TestConformanceDiffersOnMalformedRowSplits(t *testing.T) {
	assert.ErrorContains(t, errorOf(ragged.RowSplitsToSegmentIDs(indices(0, 3, 2, 4))), "decrease at index 2")
	assert.ErrorContains(t, errorOf(ragged.RowSplitsToSegmentIDs(indices(1, 2))), "index 0 is 1")
}
