package serve_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testing/testbed"
	"github.com/lockstep/lockstep/serve"
	"github.com/lockstep/lockstep/train"
)

func TestAnImageHasTheSamePredictionAloneAndInABatch(t *testing.T) {
	const rows, height, width, channels = 45, 13, 10, 3
	f := testbed.NewFolder(t)
	t.Chdir(f.Path)
	images := make([][]float32, rows)
	for i, pixel := range f.WriteStripes(rows, height, width, channels) {
		row := i / (height * width * channels)
		images[row] = append(images[row], float32(pixel))
	}
	const common = "data.train=images.npy data.train_labels=classes.npy data.validation_fraction=0 model.channels=[9,16] steps=40 replicas=1 optimizer.lr=0.01 "
	for _, sets := range []string{"model.kind=cnn model.dropout=0.1", "model.kind=resnet", "model.kind=resnet model.stem=7x7"} {
		job, _, err := train.ParseJob("", strings.Fields(common+sets))
		require.NoError(t, err)
		run := filepath.Join(t.TempDir(), "run")
		_, err = cluster.Run(t.Context(), cluster.Config{Job: job, Dir: run}, train.Factory())
		require.NoError(t, err)
		safetensors, npz := export(t, run)
		var predictions [2][]serve.Prediction
		for i, file := range [][]byte{safetensors, npz} {
			m, err := serve.Load(writeFile(t, "model", file))
			require.NoError(t, err)
			for batch := range slices.Chunk(images, []int{1, rows}[i]) {
				some, err := m.PredictFloat32(batch...)
				require.NoError(t, err)
				predictions[i] = append(predictions[i], some...)
			}
		}
		assert.Equal(t, predictions[0], predictions[1], sets)
		for row, p := range predictions[0] {
			assert.Equal(t, []string{"0", "1", "2"}[row%3], p.Label, sets)
		}
	}
}
