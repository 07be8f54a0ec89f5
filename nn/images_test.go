package nn_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// requireNear allows a share of the largest magnitude.
func requireNear[T float32 | float64](t *testing.T, want []T, got []float32, share float64, what string) {
	t.Helper()
	require.Len(t, got, len(want), what)
	largest := 0.0
	for _, v := range want {
		largest = max(largest, math.Abs(float64(v)))
	}
	for i, v := range want {
		if !(math.Abs(float64(v)-float64(got[i])) <= share*largest) {
			require.Failf(t, "too far apart", "%s, entry %d: want %v, got %v", what, i, v, got[i])
		}
	}
}

func TestOperationsOnImagesMatchPyTorch(t *testing.T) {
	var recorded struct {
		Numbers        map[string][]float32
		Mean, Variance []float32
		Results        map[string]map[string][]float32
	}
	require.NoError(t, json.Unmarshal(must(os.ReadFile("testdata/images.json")), &recorded))
	load := func(weight, bias nn.Param) {
		copy(data(weight.Tensor), recorded.Numbers["weight"])
		copy(data(bias.Tensor), recorded.Numbers["bias"])
	}
	conv := func(in, out int, window nn.Window) *nn.Conv2D {
		layer := must(nn.NewConv2D("layer", in, out, window, 0))
		load(layer.Weight, layer.Bias)
		return layer
	}
	norm, small := must(nn.NewBatchNorm("layer", 3)), []int{2, 6, 5, 3}
	load(norm.Weight, norm.Bias)
	check := func(name string, dims []int, operation func(*nn.Tape, nn.Value) nn.Value) nn.Gradients {
		tape, x := nn.NewTape(newEngine(t, 1)), random(0, dims...)
		copy(data(x), recorded.Numbers["x"])
		got := valueAndGradients(t, tape, operation(tape, tape.Param("x", x)), recorded.Numbers["grad"])
		require.Contains(t, recorded.Results[name], "x")
		for part, want := range recorded.Results[name] {
			requireNear(t, want, data(got[part]), 2e-6, part+" of "+name)
		}
		delete(recorded.Results, name)
		return got
	}
	check("Winograd", []int{1, 3, 5, 8}, conv(8, 9, nn.Square(3, 1, 1)).Forward)
	check("strided", small, conv(3, 4, nn.Window{Size: [2]int{3, 4}, Stride: [2]int{2, 1}, Padding: [2]int{1, 2}}).ForwardReLU)
	check("pooled", []int{2, 7, 6, 1}, func(t *nn.Tape, x nn.Value) nn.Value {
		return conv(1, 5, nn.Square(3, 1, 1)).ForwardReLUMaxPool(t, x, nn.Square(2, 2, 0))
	})
	check("MaxPool2D", small, func(t *nn.Tape, x nn.Value) nn.Value { return t.MaxPool2D(x, nn.Square(2, 2, 0)) })
	check("MaxPool2D overlapping", small, func(t *nn.Tape, x nn.Value) nn.Value { return t.MaxPool2D(x, nn.Square(3, 2, 1)) })
	check("AvgPool2D", small, func(t *nn.Tape, x nn.Value) nn.Value {
		return t.AvgPool2D(x, nn.Window{Size: [2]int{3, 2}, Stride: [2]int{2, 1}, Padding: [2]int{1, 1}})
	})
	check("GlobalAvgPool2D", small, (*nn.Tape).GlobalAvgPool2D)
	check("BatchNorm with a residual", []int{9, 3}, func(t *nn.Tape, x nn.Value) nn.Value { return norm.ForwardReLU(t, x, x, true) })
	sums := check("BatchNorm", small, func(t *nn.Tape, x nn.Value) nn.Value { return norm.Forward(t, x, true) })
	require.NoError(t, norm.Mean.Update(sums))
	require.NoError(t, norm.Variance.Update(sums))
	requireNear(t, recorded.Mean, data(norm.Mean.Tensor), 1e-6, "the running mean")
	requireNear(t, recorded.Variance, data(norm.Variance.Tensor), 1e-6, "the running variance")
	check("BatchNorm evaluated", small, func(t *nn.Tape, x nn.Value) nn.Value { return norm.ForwardReLU(t, x, nn.Value{}, false) })
	assert.Empty(t, recorded.Results)
}

// A scene is some images under a window.
type scene struct {
	rows, height, width, in, out int
	window                       nn.Window
}

// noise is drawn once, and is longer than any scene needs.
var noise = sync.OnceValue(func() []float32 {
	rng, numbers := rand.New(rand.NewPCG(1, 3)), make([]float32, 1<<20)
	for i := range numbers {
		numbers[i] = float32(rng.NormFloat64())
	}
	return numbers
})

func (s scene) x() tensor.Tensor {
	return must(tensor.FromSlice(noise()[:s.rows*s.height*s.width*s.in], s.rows, s.height, s.width, s.in))
}

func (s scene) layer() *nn.Conv2D { return must(nn.NewConv2D("conv", s.in, s.out, s.window, 2)) }

// grad has a number for each entry of any result.
func (scene) grad() []float32 { return noise()[1<<18:] }

// eachTap calls do for each pixel of the output, and each place of its window that is on the image.
func (s scene) eachTap(do func(pixel, outPixel, place int)) {
	height, width := s.window.Output(s.height, s.width)
	for outPixel := range s.rows * height * width {
		for place := range s.window.Size[0] * s.window.Size[1] {
			y := outPixel/width%height*s.window.Stride[0] - s.window.Padding[0] + place/s.window.Size[1]
			x := outPixel%width*s.window.Stride[1] - s.window.Padding[1] + place%s.window.Size[1]
			if y >= 0 && y < s.height && x >= 0 && x < s.width {
				do((outPixel/(height*width)*s.height+y)*s.width+x, outPixel, place)
			}
		}
	}
}

// largeScenes have several groups of images, or several bands in an image, for each method.
var largeScenes = []scene{
	{7, 14, 14, 32, 64, nn.Square(3, 1, 1)}, {3, 61, 45, 17, 9, nn.Square(3, 1, 0)}, {50, 3, 4, 90, 100, nn.Square(3, 1, 1)},
	{5, 70, 63, 3, 20, nn.Square(3, 1, 1)}, {9, 15, 16, 40, 33, nn.Square(3, 2, 1)}, {5, 40, 41, 1, 70, nn.Square(7, 2, 3)},
	{40, 5, 5, 24, 50, nn.Square(5, 1, 1)}, {3, 9, 9, 300, 8, nn.Square(1, 1, 0)},
}

func randomScenes(count int) (scenes []scene) {
	rng := rand.New(rand.NewPCG(5, 6))
	for len(scenes) < count {
		channels := func() int { return 1 + rng.IntN([]int{3, 10, 20}[rng.IntN(3)]) }
		s := scene{1 + rng.IntN(3), 1 + rng.IntN(13), 1 + rng.IntN(19), channels(), channels(), nn.Window{}}
		for axis := range 2 {
			s.window.Size[axis], s.window.Stride[axis], s.window.Padding[axis] = 1+rng.IntN(5), 1+rng.IntN(1+rng.IntN(6)), rng.IntN(1+rng.IntN(6))
		}
		if len(scenes)%3 == 0 {
			s.window.Size, s.window.Stride, s.in, s.out = [2]int{3, 3}, [2]int{1, 1}, s.in+7, s.out+7
		}
		if height, _ := s.window.Output(s.height, s.width); height > 0 {
			scenes = append(scenes, s)
		}
	}
	return scenes
}

// run uses one tape throughout, so that its scratch memory holds what other shapes have left.
func (s scene) run(t *testing.T, tape *nn.Tape, engine *tensor.Engine, operation func(*nn.Tape, nn.Value) nn.Value) nn.Gradients {
	engine.Reset()
	tape.Reset(engine)
	tape.ReuseMemory()
	results := valueAndGradients(t, tape, operation(tape, tape.Param("x", s.x())), s.grad())
	results["y"] = results["y"].Clone()
	return results
}

func TestAConvolutionOfAnyShapeFollowsItsDefinition(t *testing.T) {
	t.Parallel()
	tape, engine := new(nn.Tape), newEngine(t, 1)
	for _, s := range append(randomScenes(300), largeScenes...) {
		layer := s.layer()
		got := s.run(t, tape, engine, layer.Forward)
		x, weight, grad, area := data(s.x()), data(layer.Weight.Tensor), s.grad(), s.window.Size[0]*s.window.Size[1]
		y, xGrad, weightGrad, biasGrad := make([]float64, got["y"].Len()), make([]float64, len(x)), make([]float64, len(weight)), make([]float64, s.out)
		for i, bias := 0, data(layer.Bias.Tensor); i < len(y); i++ {
			y[i] = float64(bias[i%s.out])
			biasGrad[i%s.out] += float64(grad[i])
		}
		s.eachTap(func(pixel, outPixel, place int) {
			for filter := range s.out {
				for channel := range s.in {
					i, w, o := pixel*s.in+channel, (filter*s.in+channel)*area+place, outPixel*s.out+filter
					y[o] += float64(x[i] * weight[w])
					xGrad[i] += float64(grad[o] * weight[w])
					weightGrad[w] += float64(grad[o] * x[i])
				}
			}
		})
		for name, want := range map[string][]float64{"y": y, "x": xGrad, "conv.weight": weightGrad, "conv.bias": biasGrad} {
			requireNear(t, want, data(got[name]), 1e-5, fmt.Sprintf("%s of %+v", name, s))
		}
	}
}

func TestAPoolOfAnyShapeFollowsItsDefinition(t *testing.T) {
	tape, engine := new(nn.Tape), newEngine(t, 2)
	for i, s := range randomScenes(200) {
		if s.window.Padding[0] >= s.window.Size[0] || s.window.Padding[1] >= s.window.Size[1] || i%5 == 0 {
			s.window, s.height, s.width = nn.Square(2, 2, 0), s.height+1, s.width+1
		}
		largest := s.run(t, tape, engine, func(t *nn.Tape, x nn.Value) nn.Value { return t.MaxPool2D(x, s.window) })
		mean := s.run(t, tape, engine, func(t *nn.Tape, x nn.Value) nn.Value { return t.AvgPool2D(x, s.window) })
		x, grad, area := data(s.x()), s.grad(), float32(s.window.Size[0]*s.window.Size[1])
		chosen, means, meanGrad := slices.Repeat([]int{-1}, mean["y"].Len()), make([]float32, mean["y"].Len()), make([]float32, len(x))
		s.eachTap(func(pixel, outPixel, _ int) {
			for channel := range s.in {
				i, o := pixel*s.in+channel, outPixel*s.in+channel
				if chosen[o] < 0 || x[i] > x[chosen[o]] {
					chosen[o] = i
				}
				means[o] += x[i] / area
				meanGrad[i] += grad[o] / area
			}
		})
		maxima, maxGrad, what := make([]float32, len(chosen)), make([]float32, len(x)), fmt.Sprintf("%+v", s)
		for o, i := range chosen {
			maxima[o] = x[i]
			maxGrad[i] += grad[o]
		}
		require.Equal(t, maxima, data(largest["y"]), what)
		requireNear(t, maxGrad, data(largest["x"]), 1e-6, what)
		requireNear(t, means, data(mean["y"]), 1e-5, what)
		requireNear(t, meanGrad, data(mean["x"]), 1e-5, what)
	}
}

func TestAMaxPoolKeepsANaNAndNeverChoosesItsPadding(t *testing.T) {
	nan, low := float32(math.NaN()), float32(math.Inf(-1))
	for _, window := range []nn.Window{nn.Square(2, 2, 0), nn.Square(3, 2, 1)} {
		for place := range 4 {
			tape, x := nn.NewTape(newEngine(t, 1)), []float32{1, low, 4, low, 2, low, 3, low}
			x[2*place] = nan
			got := valueAndGradients(t, tape, tape.MaxPool2D(tape.Param("x", must(tensor.FromSlice(x, 1, 2, 2, 2))), window), []float32{0, 5})
			assert.True(t, math.IsNaN(float64(data(got["y"])[0])))
			assert.Equal(t, []float32{0, 5, 0, 0, 0, 0, 0, 0}, data(got["x"]))
		}
	}
}

// imageOperations are all that treat each image by itself.
func (s scene) imageOperations() map[string]func(*nn.Tape, nn.Value) nn.Value {
	layer, norm, pool := s.layer(), must(nn.NewBatchNorm("norm", s.in)), nn.Square(3, 2, 1)
	copy(data(norm.Mean.Tensor), data(random(4, s.in)))
	return map[string]func(*nn.Tape, nn.Value) nn.Value{
		"Conv2D": layer.Forward, "GlobalAvgPool2D": (*nn.Tape).GlobalAvgPool2D,
		"pooled":    func(t *nn.Tape, x nn.Value) nn.Value { return layer.ForwardReLUMaxPool(t, x, pool) },
		"MaxPool2D": func(t *nn.Tape, x nn.Value) nn.Value { return t.MaxPool2D(x, pool) },
		"AvgPool2D": func(t *nn.Tape, x nn.Value) nn.Value { return t.AvgPool2D(x, pool) },
		"BatchNorm": func(t *nn.Tape, x nn.Value) nn.Value { return norm.ForwardReLU(t, x, x, false) },
	}
}

func TestAnImagesResultDependsOnNeitherThreadsNorItsBatch(t *testing.T) {
	t.Parallel()
	tape, engines := new(nn.Tape), []*tensor.Engine{newEngine(t, 1), newEngine(t, 2), newEngine(t, 3)}
	for _, s := range largeScenes {
		for name, operation := range s.imageOperations() {
			batch := s.run(t, tape, engines[0], operation)
			for _, engine := range engines[1:] {
				for part, got := range s.run(t, tape, engine, operation) {
					require.True(t, slices.Equal(batch[part].Bytes(), got.Bytes()), "%s of %s on %+v", part, name, s)
				}
			}
			last := s.rows - 1
			tape.Reset(engines[0])
			own := valueAndGradients(t, tape, operation(tape, tape.Param("x", must(s.x().Slice(0, last, s.rows)))), s.grad()[last*batch["y"].Len()/s.rows:])
			for _, part := range []string{"y", "x"} {
				require.True(t, slices.Equal(own[part].Bytes(), must(batch[part].Slice(0, last, s.rows)).Bytes()), "%s of %s on %+v", part, name, s)
			}
		}
	}
}

func TestFusedConvolutionsGiveWhatTheirPartsGive(t *testing.T) {
	tape, engine := new(nn.Tape), newEngine(t, 1)
	for i, s := range append(randomScenes(60), largeScenes[:2]...) {
		layer, pool := s.layer(), nn.Square(2, 1+i%3, 1)
		if height, width := s.window.Output(s.height, s.width); i%2 == 0 && min(height, width) > 1 {
			pool = nn.Square(2, 2, 0)
		}
		want := s.run(t, tape, engine, func(t *nn.Tape, x nn.Value) nn.Value { return t.MaxPool2D(t.ReLU(layer.Forward(t, x)), pool) })
		rectified := s.run(t, tape, engine, func(t *nn.Tape, x nn.Value) nn.Value { return t.MaxPool2D(layer.ForwardReLU(t, x), pool) })
		pooled := s.run(t, tape, engine, func(t *nn.Tape, x nn.Value) nn.Value { return layer.ForwardReLUMaxPool(t, x, pool) })
		require.Equal(t, want["y"].Bytes(), pooled["y"].Bytes())
		for part := range want {
			require.Equal(t, want[part].Bytes(), rectified[part].Bytes(), "%s of %+v", part, s)
			requireNear(t, data(want[part]), data(pooled[part]), 1e-5, fmt.Sprintf("%s of %+v", part, s))
		}
	}
}

func TestAConvolutionComputesOnlyTheGradientsThatAreWanted(t *testing.T) {
	engine := newEngine(t, 2)
	for _, s := range []scene{largeScenes[0], largeScenes[4]} {
		layer := s.layer()
		all := s.run(t, new(nn.Tape), engine, layer.ForwardReLU)
		for _, frozen := range [][]string{{"x"}, {"conv.weight"}, {"x", "conv.weight"}, {"conv.bias"}} {
			tape, want := nn.NewTape(engine), maps.Clone(all)
			tape.Freeze(frozen...)
			maps.DeleteFunc(want, func(name string, _ tensor.Tensor) bool { return slices.Contains(frozen, name) })
			got := valueAndGradients(t, tape, layer.ForwardReLU(tape, tape.Param("x", s.x())), s.grad())
			require.Len(t, got, len(want))
			for part := range want {
				require.True(t, slices.Equal(want[part].Bytes(), got[part].Bytes()), "%s without %v", part, frozen)
			}
		}
	}
}

func TestFrozenFiltersServeLayersOfDifferentWindows(t *testing.T) {
	plain, frozen := newEngine(t, 1), newEngine(t, 1)
	s := scene{2, 24, 24, 8, 8, nn.Square(3, 1, 1)}
	layer := s.layer()
	frozen.Freeze(layer.Weight.Tensor)
	for range 2 {
		for _, layer.Window = range []nn.Window{nn.Square(3, 1, 1), nn.Square(3, 2, 1), nn.Square(3, 3, 0), nn.Square(3, 7, 0)} {
			want := s.run(t, new(nn.Tape), plain, layer.Forward)
			for part, got := range s.run(t, new(nn.Tape), frozen, layer.Forward) {
				require.True(t, slices.Equal(want[part].Bytes(), got.Bytes()), "%s under %v", part, layer.Window)
			}
		}
	}
}

func TestOperationsOnImagesTakeNoRows(t *testing.T) {
	for _, s := range []scene{{0, 6, 6, 8, 8, nn.Square(3, 1, 1)}, {0, 6, 6, 1, 8, nn.Square(3, 2, 1)}} {
		for name, operation := range s.imageOperations() {
			got := s.run(t, new(nn.Tape), newEngine(t, 2), operation)
			assert.Equal(t, []int{0, 6, 6, s.in}, got["x"].Dims(), name)
			for part, gradient := range got {
				assert.False(t, slices.ContainsFunc(data(gradient), func(v float32) bool { return v != 0 }), "%s of %s", part, name)
			}
		}
	}
}

func TestAWarmPassOverImagesAllocatesNothing(t *testing.T) {
	s, engine, tape, sink := largeScenes[0], newEngine(t, 1), new(nn.Tape), nn.Gradients{}
	x, first, second, norm := s.x(), s.layer(), must(nn.NewConv2D("second", s.out, s.out, nn.Square(3, 2, 1), 0)), must(nn.NewBatchNorm("norm", s.out))
	pass := func() {
		engine.Reset()
		tape.Reset(engine)
		tape.ReuseMemory()
		y := second.Forward(tape, first.ForwardReLUMaxPool(tape, tape.Input(x), nn.Square(2, 2, 0)))
		y = tape.AvgPool2D(tape.MaxPool2D(norm.ForwardReLU(tape, y, y, true), nn.Square(3, 1, 1)), nn.Square(2, 2, 0))
		require.NoError(t, tape.Backward(tape.Sum(tape.GlobalAvgPool2D(y)), sink))
	}
	pass()
	assert.Zero(t, testing.AllocsPerRun(3, pass))
}

func TestOperationsOnImagesNameWhatIsWrong(t *testing.T) {
	tape, window := nn.NewTape(newEngine(t, 1)), nn.Square(3, 1, 0)
	x := func(dims ...int) nn.Value { return tape.Input(random(1, dims...)) }
	layer, norm := must(nn.NewConv2D("conv", 2, 4, window, 0)), must(nn.NewBatchNorm("norm", 3))
	for want, run := range map[string]func(){
		`Conv2D: input .*\[5 5 2\] is not \[rows, height`:                func() { layer.Forward(tape, x(5, 5, 2)) },
		`input .*\[1 4 5 5\] and weight .*\[4 2 3 3\] .* layer "conv"`:   func() { layer.Forward(tape, x(1, 4, 5, 5)) },
		`does not fit an image of 2 by 5 pixels`:                         func() { layer.Forward(tape, x(1, 2, 5, 2)) },
		`does not fit an image of 1 by 3 pixels`:                         func() { layer.ForwardReLUMaxPool(tape, x(1, 3, 5, 2), nn.Square(2, 2, 0)) },
		`Size:\[0 0\].* want sizes and strides from 1`:                   func() { layer.ForwardReLUMaxPool(tape, x(1, 3, 5, 2), nn.Window{}) },
		`and bias .*\[3\] are not`:                                       func() { tape.Conv2D(x(1, 5, 5, 2), x(4, 2, 3, 3), x(3), window) },
		`and \[out, in, 3, 3\]`:                                          func() { tape.Conv2D(x(1, 5, 5, 2), x(4, 2, 2, 2), nn.Value{}, window) },
		`MaxPool2D: .*Stride:\[0 0\]`:                                    func() { tape.MaxPool2D(x(1, 5, 5, 2), nn.Square(2, 0, 0)) },
		`AvgPool2D: .*padding must be less than its size`:                func() { tape.AvgPool2D(x(1, 5, 5, 2), nn.Square(2, 1, 2)) },
		`GlobalAvgPool2D: .*at least one pixel`:                          func() { tape.GlobalAvgPool2D(x(1, 0, 5, 2)) },
		`BatchNorm: input .*\[4 2\] needs a weight of \[2\]`:             func() { norm.Forward(tape, x(4, 2), true) },
		`BatchNorm: input .*\[3\] is not \[rows`:                         func() { norm.Forward(tape, x(3), true) },
		`BatchNorm: the residual is .*\[2 3\], but the input is .*\[4 3`: func() { norm.ForwardReLU(tape, x(4, 3), x(2, 3), true) },
	} {
		tape.Reset(newEngine(t, 1))
		run()
		assert.Regexp(t, want, tape.Err())
	}
	_, err := nn.NewConv2D("conv", 1, 1, nn.Square(3, 1, -1), 0)
	assert.ErrorContains(t, err, `layer "conv": the window is`)
}

func TestAConvolutionWithASmallResultRefusesHugeWorkingMemory(t *testing.T) {
	const most = 4096
	tall := nn.Window{Size: [2]int{most, 1}, Stride: [2]int{most, 1}, Padding: [2]int{most / 2, 0}}
	for name, run := range map[string]func(*nn.Tape){
		"before the pool": func(tape *nn.Tape) {
			s := scene{1, 1, 1, 1, 8192, nn.Square(1, 1, most)}
			s.layer().ForwardReLUMaxPool(tape, tape.Input(s.x()), nn.Square(most, most, 0))
		},
		"strips of padding": func(tape *nn.Tape) {
			must(nn.NewConv2D("conv", 1, 1, tall, 0)).Forward(tape, tape.Input(must(tensor.Zeros(tensor.Float32, 1, 1, 1<<21, 1))))
		},
	} {
		tape := nn.NewTape(newEngine(t, 1))
		run(tape)
		assert.ErrorIs(t, tape.Err(), tensor.ErrTooLarge, name)
	}
}
