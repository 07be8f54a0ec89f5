package models

import (
	"encoding/json"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/weightfile"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

func imageProblem(height, width, channels, classes int) Problem {
	return Problem{SingleTarget: true, Blueprint: model.Blueprint{
		Features: height * width * channels, Image: model.Image{Height: height, Width: width, Channels: channels},
		Targets: []model.Column{{Classes: make([]string, classes)}}, Outputs: classes,
	}}
}

func keysOf(t *testing.T, text string) (keys Keys) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &keys))
	return keys
}

func under(prefix string, tensors map[string]tensor.Tensor) map[string]tensor.Tensor {
	found := map[string]tensor.Tensor{}
	for key, value := range tensors {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			found[name] = value
		}
	}
	return found
}

func floats(t *testing.T, x tensor.Tensor) []float32 {
	t.Helper()
	values, err := tensor.ToSlice[float32](x)
	require.NoError(t, err)
	return values
}

func assertNear(t *testing.T, want, got tensor.Tensor, name string) {
	t.Helper()
	require.Equal(t, want.Dims(), got.Dims(), name)
	values := floats(t, want)
	assert.InDeltaSlice(t, values, floats(t, got), 1e-4*float64(max(slices.Max(values), -slices.Min(values))), name)
}

// testdata/images.py made the files. Their weights are PyTorch's whole state, with its counts of batches.
func TestImageNetworksAgreeWithPyTorch(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.safetensors")
	require.NoError(t, err)
	require.Len(t, paths, 4)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			file, err := weightfile.ReadFile(path)
			require.NoError(t, err)
			want, images := file.Tensors, file.Tensors["images"]
			keys, problem := keysOf(t, file.Metadata["model"]), imageProblem(images.Dim(1), images.Dim(2), images.Dim(3), 4)
			m, err := Build(keys, problem, nil)
			require.NoError(t, err)
			require.NoError(t, m.SetWeights(under("weight/", want)))
			labels, err := tensor.Data[int32](want["labels"])
			require.NoError(t, err)
			engine, err := tensor.NewEngine(1)
			require.NoError(t, err)
			forward := func(training bool) (*nn.Tape, nn.Value) {
				tape := nn.NewTape(engine)
				logits := m.Forward(model.Pass{Tape: tape, Rows: images.Dim(0), Images: tape.Input(images), Training: training})
				require.NoError(t, tape.Err())
				return tape, logits
			}

			_, logits := forward(false)
			assertNear(t, want["evaluation"], logits.Tensor(), "logits in evaluation")
			tape, logits := forward(true)
			assertNear(t, want["training"], logits.Tensor(), "logits in training")
			total, parameters := nn.Gradients{}, 0
			require.NoError(t, tape.Backward(tape.SoftmaxCrossEntropy(logits, labels), total))
			for _, param := range m.Params {
				assertNear(t, want["gradient/"+param.Name], total[param.Name], param.Name)
				parameters += param.Tensor.Len()
			}
			assert.Equal(t, parameters, keys.imageCost(problem.Blueprint).parameters)
			require.Len(t, m.Buffers, len(under("updated/", want)))
			for _, buffer := range m.Buffers {
				require.NoError(t, buffer.Update(total))
				assertNear(t, want["updated/"+buffer.Name], buffer.Tensor, buffer.Name)
			}
		})
	}
}

func TestResNet18HasTorchvisionsSize(t *testing.T) {
	keys := keysOf(t, `{"kind": "resnet", "channels": [64, 128, 256, 512], "blocks": [2]}`)
	b := imageProblem(224, 224, 3, 1000).Blueprint
	keys.CompleteImage(b.Image)
	assert.Equal(t, 11_689_512, keys.imageCost(b).parameters)
}

func TestAResNetsConvolutionsStartWithTheSpreadOfTheirOutputs(t *testing.T) {
	m, err := Build(keysOf(t, `{"kind": "resnet", "channels": [16, 64], "blocks": [1]}`), imageProblem(8, 8, 1, 2), nil)
	require.NoError(t, err)
	for name, fanOut := range map[string]float64{"layer2.0.conv1.weight": 64 * 9, "layer2.0.downsample.0.weight": 64} {
		squares, values := 0.0, floats(t, m.Weights[name])
		for _, value := range values {
			squares += math.Pow(float64(value), 2)
		}
		assert.InEpsilon(t, 2/fanOut, squares/float64(len(values)), 0.15, name)
	}
}

func TestDropoutTakesNoNumberInACNN(t *testing.T) {
	m, err := Build(keysOf(t, `{"kind": "cnn", "channels": [2, 2], "hidden": [3], "dropout": 0.5}`), imageProblem(4, 4, 1, 2), nil)
	require.NoError(t, err)
	assert.Equal(t, strings.Fields("0.bias 0.weight 3.bias 3.weight 7.bias 7.weight 9.bias 9.weight"), slices.Sorted(maps.Keys(m.Weights)))
}

func TestDefaultsSuitTheImage(t *testing.T) {
	for _, test := range []struct {
		height, width int
		given, want   string
	}{
		{28, 28, `{"kind": "cnn"}`, `{"kind": "cnn", "channels": [32, 64], "hidden": [128]}`},
		{128, 96, `{"kind": "cnn", "hidden": []}`, `{"kind": "cnn", "channels": [32, 64, 128, 128], "hidden": []}`},
		{3, 900, `{"kind": "cnn"}`, `{"kind": "cnn", "channels": [32], "hidden": [128]}`},
		{28, 28, `{"kind": "cnn", "channels": [5]}`, `{"kind": "cnn", "channels": [5], "hidden": [128]}`},
		{32, 32, `{"kind": "resnet"}`, `{"kind": "resnet", "channels": [16, 32, 64], "blocks": [1, 1, 1], "stem": "3x3"}`},
		{64, 64, `{"kind": "resnet", "blocks": [2]}`, `{"kind": "resnet", "channels": [32, 64, 128], "blocks": [2, 2, 2], "stem": "7x7"}`},
		{224, 224, `{"kind": "resnet"}`, `{"kind": "resnet", "channels": [32, 64, 128, 256], "blocks": [1, 1, 1, 1], "stem": "7x7"}`},
		{1, 1, `{"kind": "resnet", "stem": "7x7"}`, `{"kind": "resnet", "channels": [32, 64, 128], "blocks": [1, 1, 1], "stem": "7x7"}`},
		{28, 28, `{"kind": "linear"}`, `{"kind": "linear"}`},
	} {
		keys, problem := keysOf(t, test.given), imageProblem(test.height, test.width, 3, 2)
		keys.CompleteImage(problem.Image)
		assert.Equal(t, keysOf(t, test.want), keys)
		_, err := Build(keys, problem, nil)
		assert.NoError(t, err, test.given)
	}
}

func TestBadImageKeysAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"kind": "cnn"}`:                                                     "model.channels must list a width",
		`{"kind": "cnn", "channels": [0]}`:                                    "model.channels must be from 1 to 8192, not 0",
		`{"kind": "cnn", "channels": [2, 2, 2, 2, 2]}`:                        "one of 28 by 40 pixels allows at most 4",
		`{"kind": "cnn", "channels": [8192], "hidden": [128]}`:                "model.channels and model.hidden give more than the limit of 268435456 parameters",
		`{"kind": "cnn", "channels": [2], "blocks": [1]}`:                     `model.blocks is for model.kind = "resnet", not "cnn"`,
		`{"kind": "mlp", "channels": [2]}`:                                    `model.channels is for model.kind = "cnn" or "resnet", not "mlp"`,
		`{"kind": "resnet", "channels": [2]}`:                                 "model.blocks is missing",
		`{"kind": "resnet", "hidden": [2]}`:                                   `model.hidden is for model.kind = "mlp" or "text" or "cnn", not "resnet"`,
		`{"kind": "resnet", "stem": "5x5"}`:                                   `model.stem must be "3x3" or "7x7", not "5x5"`,
		`{"kind": "resnet", "channels": [2], "blocks": [-1]}`:                 "model.blocks must be from 1 to 200, not -1",
		`{"kind": "resnet", "channels": [2], "blocks": [1, 1]}`:               "model.blocks lists 2 stages, but model.channels lists 1",
		`{"kind": "resnet", "channels": [2, 2], "blocks": [101]}`:             "model.blocks gives 202 blocks in all, and the limit is 200",
		`{"kind": "resnet", "channels": [8192], "blocks": [1]}`:               "parameters, and the limit is 268435456",
		`{"kind": "resnet", "channels": [` + strings.Repeat("1,", 16) + `1]}`: "model.channels must list from 1 to 16 widths, not 17",
	} {
		_, err := Build(keysOf(t, text), imageProblem(28, 40, 1, 2), nil)
		assert.ErrorContains(t, err, want)
	}
	keys := keysOf(t, `{"kind": "cnn", "channels": [2]}`)
	_, err := Build(keys, imageProblem(1, 40, 1, 2), nil)
	require.ErrorContains(t, err, "cannot halve an image of 1 by 40 pixels")
	_, err = Build(keys, imageProblem(0, 0, 0, 2), nil)
	assert.ErrorContains(t, err, `model.kind is "cnn", which needs images`)
}
