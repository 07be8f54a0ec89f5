package models

import (
	"fmt"

	"github.com/lockstep/lockstep/model"
)

// poolSize is the side and the stride of a cnn's max pools.
const poolSize = 2

// pooled is the shape that a stage of a cnn leaves.
func pooled(image model.Image, channels int) model.Image {
	return model.Image{Height: image.Height / poolSize, Width: image.Width / poolSize, Channels: channels}
}

// strided is the shape that a window of a resnet leaves. Each is padded by half its size.
func strided(image model.Image, stride, channels int) model.Image {
	return model.Image{Height: (image.Height + stride - 1) / stride, Width: (image.Width + stride - 1) / stride, Channels: channels}
}

func entries(image model.Image) int { return image.Height * image.Width * image.Channels }

// stemWindow returns the size and the stride of a resnet's first convolution.
func (k ImageKeys) stemWindow() (size, stride int) {
	if k.Stem == largeStem {
		return 7, 2
	}
	return 3, 1
}

// A blockPlan is the place of a residual block in a resnet.
type blockPlan struct {
	name            string
	in, out, stride int
}

// projects reports whether the block changes the shape, so that its shortcut needs a convolution too.
func (p blockPlan) projects() bool { return p.stride != 1 || p.in != p.out }

// planBlocks halves the sides at the start of each stage but the first.
func (k ImageKeys) planBlocks() (plans []blockPlan) {
	for stage, width := range k.Channels {
		for i := range k.blocksOf(stage) {
			plan := blockPlan{name: fmt.Sprintf("layer%d.%d", stage+1, i), in: width, out: width, stride: 1}
			if stage > 0 && i == 0 {
				plan.in, plan.stride = k.Channels[stage-1], 2
			}
			plans = append(plans, plan)
		}
	}
	return plans
}

// A cost is the size of a network, which is known before any of its memory is taken.
type cost struct {
	parameters int
	// activations are those of one image.
	activations int
}

func (c *cost) addLinear(in, out int) {
	c.parameters += (min(in, maxParameters) + 1) * out // A wider layer is past the limit anyway, and could overflow.
	c.activations += out
}

func (c *cost) addNormedConv(size, in int, out model.Image) {
	c.parameters += (size*size*in + 2) * out.Channels
	c.activations += 2 * entries(out)
}

// imageCost is that of a cnn or a resnet.
func (k Keys) imageCost(b model.Blueprint) cost {
	c, image := cost{activations: b.Features}, b.Image
	switch {
	case len(k.Channels) == 0:
	case k.Kind == CNN:
		for _, width := range k.Channels {
			c.parameters += (3*3*image.Channels + 1) * width
			image = pooled(image, width)
			c.activations += 2 * entries(image) // what the pool chose, and from where
		}
		in := entries(image)
		for _, units := range k.Hidden {
			c.addLinear(in, units)
			in = units
		}
		c.addLinear(in, b.Outputs)
	default:
		size, stride := k.stemWindow()
		image = strided(image, stride, k.Channels[0])
		if c.addNormedConv(size, b.Image.Channels, image); k.Stem == largeStem {
			image = strided(image, stride, image.Channels)
			c.activations += entries(image)
		}
		for _, block := range k.planBlocks() {
			image = strided(image, block.stride, block.out)
			c.addNormedConv(3, block.in, image)
			if c.addNormedConv(3, block.out, image); block.projects() {
				c.addNormedConv(1, block.in, image)
			}
		}
		c.addLinear(image.Channels, b.Outputs)
	}
	return c
}
