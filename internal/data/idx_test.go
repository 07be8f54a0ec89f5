package data

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/lockstep/lockstep/internal/data/cache"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const idxBytes = 0x08

func idx(t testing.TB, element byte, values any, dims ...uint32) string {
	content, err := binary.Append([]byte{0, 0, element, byte(len(dims))}, binary.BigEndian, dims)
	require.NoError(t, err)
	content, err = binary.Append(content, binary.BigEndian, values)
	require.NoError(t, err)
	return string(content)
}

func TestIDXOfEveryElementTypeIsUsedAsItIs(t *testing.T) {
	for element, values := range map[byte]any{
		0x09: []int8{-1, 100}, 0x0B: []int16{-1, 100}, 0x0C: []int32{-1, 100},
		0x0D: []float32{-1, 100}, 0x0E: []float64{-1, 100},
	} {
		content := idx(t, element, values, 2)
		d, err := Load(Config{Train: file("x", content), TrainLabels: oneFile("y", gzipped(t, content))})
		require.NoError(t, err)
		features, labels := gatherAll(d.Train)
		assert.Equal(t, []float32{-1, 100}, features)
		assert.Equal(t, []int32{0, 1}, labels)
		assert.Equal(t, []string{"-1", "100"}, d.Encoder.Classes())
	}
}

func TestBytesStayBytesAndAreScaledWhenGathered(t *testing.T) {
	pixels := make([]byte, 2*11*13)
	want := make([]float32, len(pixels))
	for i := range pixels {
		pixels[i], want[i] = byte(i), float32(float64(byte(i))/255)
	}
	d, err := Load(Config{
		Train:       file("x", gzipped(t, idx(t, idxBytes, pixels, 2, 11, 13))),
		TrainLabels: oneFile("y", idx(t, idxBytes, []byte{4, 1}, 2)),
	})
	require.NoError(t, err)
	features, labels := gatherAll(d.Train)
	assert.Equal(t, want, features)
	assert.Len(t, cache.List[byte](d.Train.features, featureList), len(pixels))
	assert.Equal(t, []int32{4, 1}, labels, "label n is output n")
	assert.Len(t, d.Encoder.Classes(), 5)
}

func TestBadIDXFilesNameTheCause(t *testing.T) {
	good, labels := idx(t, idxBytes, make([]byte, 60), 2, 30), idx(t, idxBytes, []byte{0, 1}, 2)
	packed := gzipped(t, good)
	for content, want := range map[string]string{
		"":                                  "v: the IDX file is cut short inside its header",
		good[:9]:                            "v: the IDX file is cut short inside its header",
		good[:70]:                           "v: the IDX file is cut short: its header promises 2 rows in 60 bytes",
		gzipped(t, good[:70]):               "v: the IDX file is cut short: its header promises 2 rows in 60 bytes",
		packed[:len(packed)-10]:             "v: the gzip file is cut short",
		packed[:len(packed)-8] + "12345678": "v: gzip: invalid checksum",
		good + "x":                          "v: holds more than the 2 rows",
		cleanTable:                          "v: not an IDX file",
		idx(t, idxBytes, []byte{}, 0, 30):   "v: holds no data",
		idx(t, idxBytes, []byte{}, 1<<31, 1<<31, 1<<31):             "v: its header promises more bytes than any file has",
		idx(t, idxBytes, make([]byte, 90), 3, 30):                   "w: has 2 labels, but v has 3 rows",
		idx(t, idxBytes, make([]byte, 8), 2, 4):                     "v: has 4 values in a row, but x has 30",
		idx(t, 0x0D, make([]float32, 60), 2, 30):                    "v: its element type differs",
		idx(t, 0x0E, []float64{0, math.NaN()}, 2):                   "v: row 2 holds NaN",
		gzipped(t, idx(t, idxBytes, []byte{1, 2, 3}, 1<<20, 1<<11)): "v: the IDX file is cut short",
	} {
		_, err := Load(Config{
			Train: file("x", good), TrainLabels: oneFile("y", labels),
			Validation: file("v", content), ValidationLabels: oneFile("w", labels),
		})
		require.ErrorContains(t, err, want)
	}
	_, err := Load(Config{Train: file("y", labels), TrainLabels: oneFile("x", good)})
	require.EqualError(t, err, "x: has 30 values in a row, but a label file has one")
}

func FuzzIDX(f *testing.F) {
	f.Add(idx(f, idxBytes, []byte{0, 1}, 2))
	f.Add(idx(f, 0x0D, []float32{0, 1.5}, 2, 1))
	f.Fuzz(func(t *testing.T, content string) {
		d, err := Load(Config{Train: file("x", content), TrainLabels: oneFile("y", content), ValidationFraction: 0.5})
		if err == nil {
			features, _ := gatherAll(d.Train)
			require.NotEmpty(t, features)
		}
	})
}
