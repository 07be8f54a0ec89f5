package models

import (
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
)

// A cnn is PyTorch's Sequential(Conv2d, ReLU, MaxPool2d, …, Flatten, Linear, ReLU, Linear, …).
type cnn struct {
	convolutions []*nn.Conv2D
	features     model.Image // what the last pool leaves
	dense
}

func newCNN(layers *nn.Builder, k Keys, b model.Blueprint) *cnn {
	const modulesOfStage = 3
	c := &cnn{features: b.Image}
	for i, width := range k.Channels {
		c.convolutions = append(c.convolutions, layers.Conv2D(strconv.Itoa(modulesOfStage*i), c.features.Channels, width, nn.Square(3, 1, 1)))
		c.features = pooled(c.features, width)
	}
	flatten := modulesOfStage * len(k.Channels)
	c.dense = newDense(layers, flatten+1, slices.Concat([]int{entries(c.features)}, k.Hidden, []int{b.Outputs}), k.Dropout)
	return c
}

func (c *cnn) forward(pass model.Pass) nn.Value {
	t, x := pass.Tape, pass.Images
	t.ReuseMemory()
	for _, layer := range c.convolutions {
		x = layer.ForwardReLUMaxPool(t, x, nn.Square(poolSize, poolSize, 0))
	}
	// PyTorch flattens one channel after another.
	x = t.Transpose(t.Reshape(x, pass.Rows, c.features.Height*c.features.Width, c.features.Channels), 1, 2)
	return c.forwardDense(pass, pass.Dropout(t.Reshape(x, pass.Rows, entries(c.features)), c.dropout))
}
