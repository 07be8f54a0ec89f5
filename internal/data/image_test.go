package data

import (
	"encoding/json"
	"fmt"
	"image"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/data/cache"
	"github.com/lockstep/lockstep/internal/data/pixels"
)

// blankRows returns an IDX file with two rows of these dimensions.
func blankRows(t *testing.T, dims ...uint32) string {
	size := 2
	for _, dim := range dims {
		size *= int(dim)
	}
	return idx(t, idxUint8, make([]byte, size), append([]uint32{2}, dims...)...)
}

func loadBlank(t *testing.T, config Config, dims ...uint32) (*Dataset, error) {
	config.Train, config.TrainLabels = file("x", blankRows(t, dims...)), file("y", idx(t, idxUint8, []byte{0, 1}, 2))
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
		require.NoError(t, json.Unmarshal([]byte(text), new(Encoder)))
		for _, height := range []string{"0", "4", "4611686018427387909"} {
			wrong := strings.Replace(text, `"height":5`, `"height":`+height, 1)
			assert.ErrorContains(t, json.Unmarshal([]byte(wrong), new(Encoder)), "do not have 75 values")
		}
	}
}

func TestNewRowsNeedTheShapeOfTrainingOrNone(t *testing.T) {
	d, err := loadBlank(t, Config{ImageKind: "cnn"}, 5, 6)
	require.NoError(t, err)
	open := func(dims ...uint32) error {
		_, err := d.Encoder.Open(strings.NewReader(blankRows(t, dims...)), "new", nil, false)
		return err
	}
	for _, dims := range [][]uint32{{5, 6}, {5, 6, 1}, {1, 5, 6}, {30}} {
		require.NoError(t, open(dims...), dims)
	}
	require.ErrorContains(t, open(6, 5), "new: has the shape [2, 6, 5], but the training file has images of [5, 6, 1]")
	assert.ErrorContains(t, open(31), "has the shape [2, 31]")
}

func TestWhichModelsTakePictures(t *testing.T) {
	for want, a := range map[string]array{
		"[4, 4, 1] true":       {Width: 16, Bytes: true},
		"[1, 4, 3] false":      {Width: 12, Bytes: true, Image: pixels.Shape{Height: 1, Width: 4, Channels: 3}},
		"not their shape":      {Width: 12, Bytes: true},
		"scale is unknown":     {Width: 16},
		"gives 1 or 3 channel": {Width: 16, Bytes: true, Image: pixels.Shape{Height: 2, Width: 2, Channels: 4}},
	} {
		e, err := newEncoder(recipe{Version: encoderVersion, NoTarget: true, Array: &a})
		require.NoError(t, err)
		shape, guessed, err := e.PictureShape()
		if err != nil {
			require.ErrorContains(t, err, want)
			continue
		}
		assert.Equal(t, want, fmt.Sprint(shape, guessed))
		for _, bad := range []image.Image{nil, image.NewGray(image.Rectangle{}), image.White} {
			rows, err := e.OpenPictures([]image.Image{image.NewGray(image.Rect(0, 0, 1, 1)), bad})
			require.NoError(t, err)
			_, err = rows.Next(new(Batch), 2)
			assert.ErrorContains(t, err, "image 2 is ")
		}
	}
}

func TestAugmentationGivesEveryFlipAndShiftBySeedEpochAndRow(t *testing.T) {
	shape := pixels.Shape{Height: 3, Width: 4, Channels: 2}
	original := make([]float32, shape.Len())
	for i := range original {
		original[i] = float32(i + 1)
	}
	want := map[string]bool{}
	for choice := range 18 {
		flip, down, right := choice/9 == 1, choice/3%3-1, choice%3-1
		moved := make([]float32, shape.Len())
		for i := range moved {
			if y, x := i/8-down, i/2%4-right; y >= 0 && y < 3 && x >= 0 && x < 4 {
				moved[i] = original[y*8+map[bool]int{false: x, true: 3 - x}[flip]*2+i%2]
			}
		}
		want[fmt.Sprint(moved)] = true
	}
	augment := func(a Augmenter, epoch int64, rows ...int32) []float32 {
		b := Batch{Features: slices.Repeat(original, len(rows))}
		a.Apply(&b, epoch, rows)
		return b.Features
	}
	a, rows, got := Augmenter{shape: shape, flip: true, shift: 1}, sequence(200), map[string]bool{}
	all := augment(a, 0, rows...)
	for one := range slices.Chunk(all, shape.Len()) {
		got[fmt.Sprint(one)] = true
	}
	assert.Equal(t, want, got)
	assert.Equal(t, all[150*shape.Len():], augment(a, 0, rows[150:]...), "the batch does not matter")
	assert.NotEqual(t, all, augment(a, 1, rows...))
	a.seed = 1
	assert.NotEqual(t, all, augment(a, 0, rows...))
	a.flip, a.shift = false, 0
	assert.Equal(t, original, augment(a, 0, 7))
}

func TestALargeArrayGivesTheSameRowsFromTheCacheAndWithoutOne(t *testing.T) {
	values := make([]byte, minDiskBytes)
	for i := range values {
		values[i] = byte(i % 251)
	}
	content := idx(t, idxUint8, values, 4, 1024, 1024)
	load := func(home, content string) (*Dataset, error) {
		for _, variable := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
			t.Setenv(variable, home)
		}
		labels := file("y", idx(t, idxUint8, []byte{0, 1, 1, 0}, 4))
		return Load(Config{Train: file("x", content), TrainLabels: labels, ImageKind: "cnn", Unpacker: cache.Unpacked})
	}
	held, err := load("", content)
	require.NoError(t, err)
	require.Len(t, held.Train.bytes, len(values))
	want, _ := gatherAll(held.Train)
	home := t.TempDir()
	for range 2 {
		d, err := load(home, content)
		require.NoError(t, err)
		assert.Nil(t, d.Train.bytes)
		got, _ := gatherAll(d.Train)
		assert.True(t, slices.Equal(want, got))
	}
	_, err = load(home, content+"x")
	assert.ErrorContains(t, err, "x: holds more than the 4 rows")
}
