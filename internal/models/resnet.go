package models

import (
	"math"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
)

// A resnet is torchvision's ResNet of BasicBlocks, with its names and its distributions of first weights.
type resnet struct {
	stem     normedConv
	poolStem bool
	blocks   []residualBlock
	fc       *nn.Linear
}

type residualBlock struct {
	first, second normedConv
	downsample    *normedConv // nil where the shortcut is the input itself
}

// A normedConv is a convolution that leaves its bias to the batch normalisation after it.
type normedConv struct {
	conv *nn.Conv2D
	norm *nn.BatchNorm
}

func newResNet(layers *nn.Builder, k ImageKeys, b model.Blueprint) *resnet {
	normed := func(conv, norm string, in, out, size, stride int) normedConv {
		layer := layers.Conv2D(conv, in, out, nn.Square(size, stride, size/2))
		layer.Bias = nn.Param{}
		layers.InitNormal(math.Sqrt(2/float64(out*size*size)), layer.Weight) // He's, by the outputs
		return normedConv{layer, layers.BatchNorm(norm, out)}
	}
	size, stride := k.stemWindow()
	r := &resnet{stem: normed("conv1", "bn1", b.Image.Channels, k.Channels[0], size, stride), poolStem: k.Stem == largeStem}
	for _, p := range k.planBlocks() {
		block := residualBlock{
			first:  normed(p.name+".conv1", p.name+".bn1", p.in, p.out, 3, p.stride),
			second: normed(p.name+".conv2", p.name+".bn2", p.out, p.out, 3, 1),
		}
		if p.projects() {
			block.downsample = new(normed(p.name+".downsample.0", p.name+".downsample.1", p.in, p.out, 1, p.stride))
		}
		r.blocks = append(r.blocks, block)
	}
	r.fc = layers.Linear("fc", k.Channels[len(k.Channels)-1], b.Outputs)
	return r
}

func (r *resnet) forward(pass model.Pass) nn.Value {
	t := pass.Tape
	t.ReuseMemory()
	x := r.stem.forwardReLU(pass, pass.Images, nn.Value{})
	if r.poolStem {
		x = t.MaxPool2D(x, nn.Square(3, 2, 1))
	}
	for _, block := range r.blocks {
		shortcut := x
		if down := block.downsample; down != nil {
			shortcut = down.norm.Forward(t, down.conv.Forward(t, x), pass.Training)
		}
		x = block.second.forwardReLU(pass, block.first.forwardReLU(pass, x, nn.Value{}), shortcut)
	}
	return r.fc.Forward(t, t.GlobalAvgPool2D(x))
}

func (l normedConv) forwardReLU(pass model.Pass, x, residual nn.Value) nn.Value {
	return l.norm.ForwardReLU(pass.Tape, l.conv.Forward(pass.Tape, x), residual, pass.Training)
}
