package main

import (
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/nn"
)

// onImages is like onMatrix. A name such as Conv3x3s2to64 or MaxPool2x2s2 has the window's size, its stride, and any output channels.
func onImages(op string, dims []int) (run func(*nn.Tape) nn.Value, mostResults int) {
	b, channels := nn.NewBuilder(0), dims[3]
	size, stride, filters := 1, 1, channels
	if at := strings.IndexAny(op, "123456789"); at >= 0 {
		_, _ = fmt.Sscanf(op[at:], "%dx%ds%dto%d", &size, &size, &stride, &filters) // A pool's name ends sooner.
		op = op[:at]
	}
	x, window := b.Normal("x", 1, dims...), nn.Square(size, stride, (size-1)/2)
	norm := b.BatchNorm("norm", channels)
	apply := map[string]operation{
		"Conv":          b.Conv2D("conv", channels, filters, window).Forward,
		"MaxPool":       func(t *nn.Tape, x nn.Value) nn.Value { return t.MaxPool2D(x, window) },
		"AvgPool":       func(t *nn.Tape, x nn.Value) nn.Value { return t.AvgPool2D(x, window) },
		"GlobalAvgPool": (*nn.Tape).GlobalAvgPool2D,
		"BatchNorm":     func(t *nn.Tape, x nn.Value) nn.Value { return norm.Forward(t, x, true) },
	}[op]
	if apply == nil {
		return nil, 0
	}
	return func(t *nn.Tape) nn.Value {
		if channels <= 3 { // So few channels are a network's input, which needs no gradient.
			return apply(t, t.Input(x.Tensor))
		}
		return apply(t, x.On(t))
	}, dims[0] * dims[1] * dims[2] * filters
}
