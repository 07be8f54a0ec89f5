package data

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/stream"
)

// blankRows returns an IDX file with two rows of these dimensions.
func blankRows(t *testing.T, dims ...uint32) string {
	size := 2
	for _, dim := range dims {
		size *= int(dim)
	}
	return idx(t, idxBytes, make([]byte, size), append([]uint32{2}, dims...)...)
}

func loadBlank(t *testing.T, config Config, dims ...uint32) (*Dataset, error) {
	config.Train, config.TrainLabels = file("x", blankRows(t, dims...)), oneFile("y", idx(t, idxBytes, []byte{0, 1}, 2))
	return Load(config)
}

func TestAnArraysShapeIsThatOfItsImagesOrIsExplained(t *testing.T) {
	for want, dims := range map[string][]uint32{
		"[5, 6, 1]": {5, 6}, "[5, 6, 3]": {5, 6, 3}, "[8, 8, 13]": {8, 8, 13}, "[6, 7, 1]": {1, 6, 7}, "[3, 3, 3]": {3, 3, 3},
		`model.kind = "cnn" is for images, but x has the shape [2, 30]: reshape it`: {30},
		"has the shape [2, 3, 8, 9], with its channels first: put them last":        {3, 8, 9},
		"has the shape [2, 13, 16, 16], with its channels first":                    {13, 16, 16},
		"has the shape [2, 2, 2, 2, 2]: reshape it":                                 {2, 2, 2, 2},
	} {
		if d, err := loadBlank(t, Config{ImageKind: "cnn"}, dims...); err != nil {
			assert.ErrorContains(t, err, want)
		} else {
			assert.Equal(t, want, d.Encoder.Image().String())
		}
	}
}

func TestOnlyAJobThatCanUseTheShapeSavesIt(t *testing.T) {
	saved := func(config Config, dims ...uint32) string {
		d, err := loadBlank(t, config, dims...)
		require.NoError(t, err)
		text, err := json.Marshal(d.Encoder)
		require.NoError(t, err)
		return string(text)
	}
	const released = `{"version":1,"target":{"classes":["0","1"]},"array":{"width":75,"bytes":true}}`
	assert.JSONEq(t, released, saved(Config{}, 5, 5, 3))
	assert.JSONEq(t, released, saved(Config{AnyTargets: true}, 3, 5, 5))
	for _, config := range []Config{{AnyTargets: true}, {Options: Options{Flip: true}}, {Options: Options{Shift: 1}}} {
		text := saved(config, 5, 5, 3)
		assert.Contains(t, text, `"image":{"height":5,"width":5,"channels":3}`)
		_, err := encode.Parse(text)
		require.NoError(t, err)
		for _, height := range []string{"0", "4", "4611686018427387909"} {
			wrong := strings.Replace(text, `"height":5`, `"height":`+height, 1)
			_, err := encode.Parse(wrong)
			assert.ErrorContains(t, err, "do not have 75 values")
		}
	}
}

func TestNewRowsNeedTheShapeOfTrainingOrNone(t *testing.T) {
	d, err := loadBlank(t, Config{ImageKind: "cnn"}, 5, 6)
	require.NoError(t, err)
	open := func(dims ...uint32) error {
		_, err := Open(d.Encoder, stream.File{Name: "new", Content: strings.NewReader(blankRows(t, dims...))}, nil, false)
		return err
	}
	for _, dims := range [][]uint32{{5, 6}, {5, 6, 1}, {1, 5, 6}, {30}} {
		require.NoError(t, open(dims...), dims)
	}
	require.ErrorContains(t, open(6, 5), "new: has the shape [2, 6, 5], but the training file has images of [5, 6, 1]")
	assert.ErrorContains(t, open(31), "has the shape [2, 31]")
}
