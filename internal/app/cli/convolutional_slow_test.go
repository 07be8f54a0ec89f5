//go:build slow

package cli_test

import (
	"encoding/json"
	"math"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/serve"
)

func fashionJob(t *testing.T, name string) string {
	return exampleJob(t, name, "/usr/share/datasets/fashion-mnist", "dataset-fashion-mnist")
}

func fashionAccuracy(t *testing.T, name string) float64 {
	f := newFolder(t)
	f.Limit = 35 * time.Minute
	done := f.run("train", fashionJob(t, name), "--workers", "2", "--json").Done()
	t.Log(done.Metrics, done.Hash)
	return done.Metrics["validation/accuracy"]
}

func TestSlowTheReferenceImageJobLearnsFashionMNIST(t *testing.T) {
	assert.GreaterOrEqual(t, fashionAccuracy(t, "fashion-cnn.toml"), 0.88)
}

func TestAccuracyOfTheResNetOnFashionMNIST(t *testing.T) {
	assert.GreaterOrEqual(t, fashionAccuracy(t, "fashion-resnet.toml"), 0.92)
}

func TestInteropExportedImageModelsGiveTheirLogitsInPyTorch(t *testing.T) {
	const rows, height, width, channels = 47, 19, 22, 3
	f := newFolder(t)
	var images [][]float32
	for pixels := range slices.Chunk(f.WriteStripes(rows, height, width, channels), height*width*channels) {
		image := make([]float32, len(pixels))
		for i, pixel := range pixels {
			image[i] = float32(pixel)
		}
		images = append(images, image)
	}
	for name, keys := range imageModels {
		f.Write(name+".toml", stripesJob+keys)
		f.run("train", name+".toml", "--run", name, "--set", "steps=30")
		exported := filepath.Join(f.Path, name+".safetensors")
		f.run("export", name, "-o", exported)
		var logits [][]float64
		require.NoError(t, json.Unmarshal([]byte(f.RunInterop("internal/models/testdata/images.py", "outputs", "images.npy", exported).Stdout()), &logits))
		require.Len(t, logits, rows)
		all := slices.Concat(logits...)
		tolerance := 1e-4 * max(slices.Max(all), -slices.Min(all))

		m, err := serve.Load(exported)
		require.NoError(t, err)
		predictions, err := m.PredictFloat32(images...)
		require.NoError(t, err)
		for row, want := range logits {
			// Probabilities keep the differences between the logits.
			got := predictions[row].Probabilities
			for class := range want {
				assert.InDelta(t, want[class]-want[0], math.Log(float64(got[class])/float64(got[0])), tolerance, name)
			}
		}
	}
}
