package serve_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/programs/weights"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/serve"
	"github.com/lockstep/lockstep/train"
)

var line = model.NewKind("line", struct{}{}, func(b model.Blueprint, _ struct{}) (model.Network, error) {
	layers := nn.NewBuilder(b.Seed)
	layer := layers.Linear("line", b.Features, b.Outputs)
	return model.Network{Params: layers.Params(), Forward: func(p model.Pass) nn.Value { return layer.Forward(p.Tape, p.Features) }}, layers.Err()
})

func writeFile(t *testing.T, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, content, 0o666))
	return path
}

// trainOnBoxes returns the folder of a run that tells tall boxes from wide ones, unless sets choose another target.
func trainOnBoxes(t *testing.T, sets ...string) string {
	table := "width,height,shape\n"
	for i := range 100 {
		width, height := 1.5+float64(i*7%10), 1.25+float64(i/10)
		table += fmt.Sprintf("%v,%v,%s\n", width, height, map[bool]string{true: "tall", false: "wide"}[height > width])
	}
	common := []string{"data.train=" + writeFile(t, "boxes.csv", []byte(table)), "data.target=shape", "steps=60", "replicas=2", "optimizer.lr=0.05"}
	job, _, err := train.ReadJob("", append(common, sets...), train.KindOf(line))
	require.NoError(t, err)
	dir := filepath.Join(t.TempDir(), "run")
	_, err = cluster.Run(t.Context(), cluster.Config{Job: job, Dir: dir}, train.Factory(train.KindOf(line)))
	require.NoError(t, err)
	return dir
}

// export returns a run's safetensors file and its NPZ file.
func export(t *testing.T, run string) (safetensors, npz []byte) {
	saved, err := weights.Read(run)
	require.NoError(t, err)
	var first, second bytes.Buffer
	require.NoError(t, saved.WriteSafetensors(&first))
	require.NoError(t, saved.WriteNPZ(&second))
	return first.Bytes(), second.Bytes()
}

func loadBoxes(t *testing.T, sets ...string) *serve.Model {
	file, _ := export(t, trainOnBoxes(t, sets...))
	m, err := serve.Load(writeFile(t, "boxes.safetensors", file))
	require.NoError(t, err)
	return m
}

func TestCellsAndFloatsGiveTheBitsOfTheRun(t *testing.T) {
	for _, kind := range []string{"mlp", "line"} {
		run := trainOnBoxes(t, "model.kind="+kind)
		cells := []map[string]string{{"width": "2", "height": "8.5"}, {"width": "9", "height": ""}}
		trained, err := train.Load(run, train.KindOf(line))
		require.NoError(t, err)
		fromRun, _, err := trained.Predict(cells...)
		require.NoError(t, err)
		var want []serve.Prediction
		for class, p := range fromRun {
			values := []float64{float64(class), float64(p.Probabilities[0]), float64(p.Probabilities[1])}
			want = append(want, serve.Prediction{Label: p.Label, Probabilities: p.Probabilities, Value: p.Value, Values: values})
		}
		assert.Equal(t, []string{"tall", "wide"}, []string{want[0].Label, want[1].Label})

		safetensors, npz := export(t, run)
		for _, file := range [][]byte{safetensors, npz} {
			m, err := serve.Load(writeFile(t, "model", file), line)
			require.NoError(t, err)
			assert.Equal(t, []string{"height", "width"}, m.Inputs())
			assert.Equal(t, []string{"tall", "wide"}, m.Classes())
			assert.Equal(t, []model.Column{{Name: "prediction", Classes: m.Classes()}, {Name: "probability_tall"}, {Name: "probability_wide"}}, m.Columns())
			fromCells, _, cellsErr := m.Predict(cells...)
			from32, err32 := m.PredictFloat32([]float32{8.5, 2}, []float32{float32(math.NaN()), 9})
			from64, err64 := m.PredictFloat64([]float64{8.5, 2}, []float64{math.NaN(), 9})
			assert.Equal(t, []error{nil, nil, nil}, []error{cellsErr, err32, err64})
			assert.Equal(t, [][]serve.Prediction{want, want, want}, [][]serve.Prediction{fromCells, from32, from64})
		}
	}
}

func TestManyGoroutinesGetTheBitsOfOneBatch(t *testing.T) {
	m := loadBoxes(t)
	rows := make([][]float64, 300)
	for i := range rows {
		rows[i] = []float64{float64(i) / 30, float64(i % 11)}
	}
	together, err := m.PredictFloat64(rows...)
	require.NoError(t, err)
	var callers sync.WaitGroup
	for i, row := range rows {
		callers.Go(func() {
			alone, err := m.PredictFloat64(row)
			assert.NoError(t, err)
			assert.Equal(t, together[i:i+1], alone)
		})
	}
	callers.Wait()
}

func TestAWarmCallAllocatesLittleMoreThanItsResult(t *testing.T) {
	m := loadBoxes(t, "model.hidden=[256, 256]", "steps=1")
	const resultBytes = 112 // a Prediction with three values and two probabilities, rounded up as Go's allocator does
	floats, cells := slices.Repeat([][]float32{{1, 2}}, 64), []map[string]string{{"width": "2", "height": "8.5"}}
	for name, test := range map[string]struct {
		rows int
		call func() error
	}{
		"one row": {1, func() error { _, err := m.PredictFloat32(floats[:1]...); return err }},
		"64 rows": {64, func() error { _, err := m.PredictFloat32(floats...); return err }},
		"cells":   {1, func() error { _, _, err := m.Predict(cells...); return err }},
	} {
		// The least of several, as a collection or the race detector may empty the pool of workspaces.
		allocations, bytes := math.Inf(1), uint64(math.MaxUint64)
		for range 20 {
			var before, after runtime.MemStats
			allocations = min(allocations, testing.AllocsPerRun(1, func() {
				runtime.ReadMemStats(&before)
				err := test.call()
				runtime.ReadMemStats(&after)
				require.NoError(t, err)
			}))
			bytes = min(bytes, after.TotalAlloc-before.TotalAlloc)
		}
		t.Logf("%s: %v allocations, %d bytes", name, allocations, bytes)
		assert.LessOrEqual(t, allocations, 4.0, "%s: three for the result, and one in Tape.Apply", name)
		assert.Less(t, bytes, uint64(512+test.rows*resultBytes), name)
	}
}

func TestBadRowsGiveErrors(t *testing.T) {
	m := loadBoxes(t, "steps=1")
	_, err := m.PredictFloat32([]float32{1, 2}, nil)
	assert.ErrorContains(t, err, "row 2: has 0 values, but the model takes 2")
	_, err = m.PredictFloat64([]float64{1, math.Inf(1)})
	assert.ErrorContains(t, err, `value 2 ("width") is +Inf`)
	_, _, err = m.Predict(nil)
	assert.ErrorContains(t, err, `has no column "height"`)
	none, err := m.PredictFloat32()
	assert.NoError(t, err)
	assert.Empty(t, none)

	_, err = loadBoxes(t, "steps=1", "data.target=width").PredictFloat32([]float32{1, 2})
	assert.ErrorContains(t, err, "give the row as named cells")
}

func TestWhatIsNoExportedModelIsRefused(t *testing.T) {
	run := trainOnBoxes(t, "model.kind=line", "steps=1")
	safetensors, npz := export(t, run)
	for path, want := range map[string]string{
		run:                                     "export it first",
		writeFile(t, "own", safetensors):        `no model of kind "line"`,
		writeFile(t, "empty", nil):              "cannot be read as an exported model",
		writeFile(t, "cut", safetensors[:100]):  "cannot be read as an exported model",
		writeFile(t, "cut", npz[:len(npz)/2]):   "cannot be read as an exported model",
		writeFile(t, "bare", []byte(noTensors)): "holds no trained model",
	} {
		_, err := serve.Load(path)
		assert.ErrorContains(t, err, want)
	}
	_, err := serve.Load(filepath.Join(run, "absent"))
	assert.ErrorIs(t, err, os.ErrNotExist)
	_, err = serve.Load(writeFile(t, "renamed", []byte(strings.Replace(string(safetensors), "line.bias", "line.bent", 1))), line)
	assert.ErrorContains(t, err, `tensor "line.bias" is missing`)
}

// noTensors is the shortest safetensors file.
const noTensors = "\x02\x00\x00\x00\x00\x00\x00\x00{}"

func TestAModelOfATableInAnotherEncodingLoadsWithoutItsTables(t *testing.T) {
	table := "x,y\n" + strings.Repeat("1,caf\xe9\n9,th\xe9\n", 20)
	run := trainOnBoxes(t, "data.train="+writeFile(t, "drinks.csv", []byte(table)), "data.target=y", "data.encoding=windows-1252")
	file, _ := export(t, run)
	assert.Contains(t, goCommand(t, "run", "./testdata/service", writeFile(t, "drinks.safetensors", file)), "[{café ")
}
