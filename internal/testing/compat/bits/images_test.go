package bits_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/compat"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// images are small, as the portable kernels are slow.
func (p pass) images(channels int) nn.Value {
	return p.param("x", 1+p.rows%4, 3+p.rows%5, 3+p.width%11, channels)
}

func (p pass) convolve(x nn.Value, filters int, w nn.Window) nn.Value {
	return p.Conv2D(x, p.param("w", filters, x.Dims()[3], w.Size[0], w.Size[1]), p.param("b", filters), w)
}

func (p pass) pooledConvolution() nn.Value {
	layer := must(nn.NewConv2D("conv", 3, 10, nn.Square(3, 1, 1), 1))
	return layer.ForwardReLUMaxPool(p.Tape, p.images(3), nn.Square(2, 2, 0))
}

func (p pass) batchNorm() *nn.BatchNorm {
	layer := must(nn.NewBatchNorm("norm", p.width))
	layer.Weight.Tensor, layer.Bias.Tensor, layer.Mean.Tensor = random(p.spread, 1, p.width), random(p.spread, 2, p.width), random(usual, 3, p.width)
	return layer
}

// The weights' gradient is rounded after each band of rows and each group of images. These layers have several, for each way of sizing them.
func TestLargeConvolutionsKeepTheirBits(t *testing.T) {
	t.Parallel()
	engine := must(tensor.NewEngine(2))
	defer engine.Close()
	var lines []string
	for _, layer := range [][7]int{ // rows, side, channels, filters, size, stride, padding
		{7, 21, 8, 8, 3, 1, 1}, {2, 52, 8, 9, 3, 1, 1}, {2, 21, 8, 130, 3, 1, 1}, {49, 3, 64, 128, 3, 1, 1}, {3, 21, 7, 8, 3, 1, 1},
		{2, 60, 1, 16, 3, 1, 1}, {5, 16, 30, 20, 3, 2, 1}, {30, 5, 9, 9, 5, 1, 1}, {2, 40, 100, 3, 1, 3, 0},
	} {
		engine.Reset()
		p, sink := pass{Tape: nn.NewTape(engine), spread: usual}, nn.Gradients{}
		y := p.convolve(p.param("x", layer[0], layer[1], layer[1], layer[2]), layer[3], nn.Square(layer[4], layer[5], layer[6]))
		sink["y"] = y.Tensor()
		require.NoError(t, p.Backward(p.Sum(p.Multiply(y, p.Input(random(usual, 11, y.Dims()...)))), sink))
		lines = append(lines, fmt.Sprint(layer, ": ", checksum(sink)))
	}
	compat.Pin(t, "bits-convolutions.txt", lines)
}
