package train

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/huggingface"
	"github.com/lockstep/lockstep/internal/models/transformer"
	"github.com/lockstep/lockstep/internal/tokenizer"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

// A square matrix of wideLayer has 64 MiB, and checking a job may take half of that.
const wideLayer, checkingMiB = 4096, 32

func memoryMiB(t *testing.T, field string) (mib int) {
	status, err := os.ReadFile("/proc/self/status")
	require.NoError(t, err)
	_, rest, _ := strings.Cut(string(status), field+":")
	_, err = fmt.Sscan(rest, &mib)
	require.NoError(t, err)
	return mib >> 10
}

// checkInLittleMemory returns the error of reading a job.
func checkInLittleMemory(t *testing.T, path, sets string, kinds ...Kind) error {
	t.Helper()
	debug.FreeOSMemory()
	const resetPeak = "5"
	require.NoError(t, os.WriteFile("/proc/self/clear_refs", []byte(resetPeak), 0))
	before := memoryMiB(t, "VmRSS")
	_, _, err := ReadJob(path, strings.Fields(sets), kinds...)
	assert.Less(t, memoryMiB(t, "VmHWM")-before, checkingMiB, sets)
	return err
}

func TestCheckingABuiltInModelTakesNoMemoryForItsWeights(t *testing.T) {
	require.NoError(t, checkInLittleMemory(t, noisyJob(t, "y"), "model.kind=mlp model.hidden=[4096,4096]"))
	require.NoError(t, checkInLittleMemory(t, noisyJob(t, "y", "note"), "data.text_buckets=262144 model.embedding=64"))
	require.NoError(t, checkInLittleMemory(t, stripesJob(t), "model={kind='cnn',channels=[2048,1024]}"))
	require.NoError(t, checkInLittleMemory(t, stripesJob(t), "model={kind='resnet',channels=[1024],blocks=[1]}"))
	require.NoError(t, checkInLittleMemory(t, textJob(t, 40), "model.width=512 model.layers=8 model.lora=4"))
}

func TestCheckingModelInitReadsAllOfItInLittleMemory(t *testing.T) {
	zeros := func(dims ...int) tensor.Tensor {
		weight, err := tensor.Zeros(tensor.Float32, dims...)
		require.NoError(t, err)
		return weight
	}
	job, path := noisyJob(t, "y"), filepath.Join(t.TempDir(), "init.safetensors")
	file, err := os.Create(path)
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	require.NoError(t, tensorio.WriteSafetensors(file, tensorio.Safetensors{Tensors: map[string]tensor.Tensor{
		"0.weight": zeros(wideLayer, 2), "0.bias": zeros(wideLayer), "2.weight": zeros(wideLayer, wideLayer), "2.bias": zeros(wideLayer),
		"4.weight": zeros(2, wideLayer), "4.bias": zeros(2),
	}}))
	sets := "model.kind=mlp model.init=" + path + " model.hidden="
	require.NoError(t, checkInLittleMemory(t, job, sets+"[4096,4096]"))
	require.ErrorContains(t, checkInLittleMemory(t, job, sets+"[4096,4000]"), `tensor "2.bias" has shape [4096], but the model needs [4000]`)

	info, err := file.Stat()
	require.NoError(t, err)
	_, err = file.WriteAt(tensor.Scalar(float32(math.NaN())).Bytes(), info.Size()-1<<20)
	require.NoError(t, err)
	require.ErrorContains(t, checkInLittleMemory(t, job, sets+"[4096,4096]"), `tensor "2.weight" holds a value that is not a finite float32`)
}

func TestCheckingAHuggingFaceCheckpointTakesNoMemoryForItsWeights(t *testing.T) {
	m, err := transformer.Empty(transformer.Config{
		Vocabulary: 256, Layers: 1, Width: 1024, Heads: 8, KVHeads: 8, HeadSize: 128, Inner: wideLayer, Positions: 8, RopeTheta: 1e4, NormEps: 1e-5,
	}, 0)
	require.NoError(t, err)
	folder := filepath.Join(t.TempDir(), "llama")
	require.NoError(t, huggingface.Write(folder, m, huggingface.Checkpoint{Tokenizer: tokenizer.Bytes()}))
	require.NoError(t, checkInLittleMemory(t, textJob(t, 40), "model.width=1024 model.init="+folder))
}

// wideKind has no weight but large ones, so that all are blank while it is checked. It passes their result through last.
func wideKind(last func(*nn.Tape, nn.Value) nn.Value) Kind {
	return KindOf(model.NewKind("wide", struct{}{}, func(b model.Blueprint, _ struct{}) (model.Network, error) {
		layers := nn.NewBuilder(b.Seed)
		table, matrix := layers.Embedding("table", 1024, wideLayer), layers.Constant("matrix", 0.01, wideLayer, wideLayer)
		filters := layers.Normal("filters", 0.01, 1024, wideLayer, 1, 1)
		return model.Network{Params: layers.Params(), Forward: func(p model.Pass) nn.Value {
			t := p.Tape
			x := t.Linear(table.Forward(t, make([]int32, p.Rows)), matrix.On(t), nn.Value{})
			x = t.Conv2D(t.Reshape(x, p.Rows, 1, 1, wideLayer), filters.On(t), nn.Value{}, nn.Square(1, 1, 0))
			return last(t, t.Slice(t.Reshape(x, p.Rows, 1024), 1, 0, b.Outputs))
		}}, layers.Err()
	}))
}

func TestAUsersLargeModelIsTriedWithoutItsWeights(t *testing.T) {
	job := noisyJob(t, "y")
	check := func(last func(*nn.Tape, nn.Value) nn.Value) error {
		_, _, err := ReadJob(job, []string{"model.kind=wide"}, wideKind(last))
		return err
	}
	require.NoError(t, checkInLittleMemory(t, job, "model.kind=wide", wideKind(func(_ *nn.Tape, x nn.Value) nn.Value { return x })))

	assert.ErrorContains(t, check(func(t *nn.Tape, x nn.Value) nn.Value {
		return t.Apply(nn.Op{
			Forward: func(_ *tensor.Engine, in []tensor.Tensor) (tensor.Tensor, error) { return in[0], nil },
			Backward: func(*tensor.Engine, []tensor.Tensor, tensor.Tensor, tensor.Tensor) ([]tensor.Tensor, error) {
				return nil, errors.New("a faulty Backward")
			},
		}, x)
	}), "a faulty Backward")

	assert.NoError(t, check(func(_ *nn.Tape, x nn.Value) nn.Value {
		if model.Floats(x)[0] == 0 {
			panic("this fails only on blank weights")
		}
		return x
	}))
}
