// Command custom-model is lockstep with one more kind of model: a residual network.
//
//	go run ./custom-model train --set model.kind=residual --set model.blocks=3 --workers 2
package main

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/train"
)

// keys are the kind's own, under [model] in a job file.
type keys struct {
	Width   int     `toml:"width"`
	Blocks  int     `toml:"blocks"`
	Dropout float64 `toml:"dropout"`
}

var kind = model.NewKind("residual", keys{Width: 64, Blocks: 2, Dropout: 0.1}, build)

func main() { lockstep.Main(lockstep.Model(train.KindOf(kind))) }

// build makes a layer in, blocks that each add to what they are given, and a layer out.
func build(b model.Blueprint, k keys) (model.Network, error) {
	if k.Blocks < 0 || k.Blocks > 100 {
		return model.Network{}, errors.New("model.blocks must be from 0 to 100")
	}
	layers := nn.NewBuilder(b.Seed)
	in := layers.Linear("layers.0", b.Features, k.Width)
	blocks := make([]*nn.Linear, k.Blocks)
	for i := range blocks {
		blocks[i] = layers.Linear(fmt.Sprint("layers.", i+1), k.Width, k.Width)
	}
	out := layers.Linear(fmt.Sprint("layers.", k.Blocks+1), k.Width, b.Outputs)

	forward := func(p model.Pass) nn.Value {
		t := p.Tape
		x := in.Forward(t, p.Features)
		for _, block := range blocks {
			x = t.Add(x, p.Dropout(t.GELU(block.Forward(t, x)), k.Dropout))
		}
		return out.Forward(t, x)
	}
	return model.Network{Params: layers.Params(), Forward: forward}, layers.Err()
}
