package encode

import (
	"fmt"
	"image"
	"testing"

	"github.com/lockstep/lockstep/internal/data/pixels"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTextGivesWordsAndPairsInAnyCase(t *testing.T) {
	var h wordHasher
	ids := h.hash(nil, "Not très good!", 0, 1<<18)
	assert.Len(t, ids, 5)
	assert.Equal(t, ids, h.hash(nil, "not  TRE\u0300S, good", 0, 1<<18))
	assert.NotSubset(t, ids, h.hash(nil, "good très not", 0, 1<<18))
}

func TestWhichModelsTakePictures(t *testing.T) {
	for want, a := range map[string]Array{
		"[4, 4, 1] true":       {Width: 16, Bytes: true},
		"[1, 4, 3] false":      {Width: 12, Bytes: true, Image: pixels.Shape{Height: 1, Width: 4, Channels: 3}},
		"not their shape":      {Width: 12, Bytes: true},
		"scale is unknown":     {Width: 16},
		"gives 1 or 3 channel": {Width: 16, Bytes: true, Image: pixels.Shape{Height: 2, Width: 2, Channels: 4}},
	} {
		e, err := New(Recipe{Version: Version, NoTarget: true, Array: &a})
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

func TestADamagedEncoderIsRefused(t *testing.T) {
	const array = `"array":{"width":1}`
	for fields, want := range map[string]string{
		array:                     "needs two classes or a scale",
		array + `,"targets":[]`:   "needs two classes or a scale",
		array + `,"targets":[{}]`: "needs two classes or a scale",
		array + `,"targets":[{"classes":["a","a"]}]`:                                      "listed twice",
		array + `,"targets":[{"scale":1}],"target":{"scale":1}`:                           "only one of",
		array + `,"target":{"scale":1},"no_target":true`:                                  "only one of",
		`"no_target":true,"columns":[{"name":"u","kind":"id","ids":["a","a"]}]`:           "listed twice",
		`"no_target":true,"columns":[{"name":"u","kind":"id","flagged":true}]`:            "no flag",
		`"no_target":true,"columns":[{"name":"u","kind":"number","scale":1,"range":[1]}]`: "two numbers",
	} {
		_, err := Parse(`{"version":1,` + fields + `}`)
		assert.ErrorContains(t, err, want, fields)
	}
}
