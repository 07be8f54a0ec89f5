// Command custom-model is lockstep with one more kind of model: a residual network.
//
//	go run ./custom-model train --set model.kind=residual --set model.blocks=3 --workers 2
package main

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/train"
)

// keys are the kind's own, under [model] in a job file.
type keys struct {
	Width   int     `toml:"width"`
	Blocks  int     `toml:"blocks"`
	Dropout float64 `toml:"dropout"`
}

var kind = train.NewKind("residual", keys{Width: 64, Blocks: 2, Dropout: 0.1}, build)

func main() { lockstep.Main(lockstep.Model(kind)) }

// A residual network has a layer in, blocks that each add to what they are given, and a layer out.
type residual struct {
	layers  []*nn.Linear
	dropout float64
}

func build(b train.Blueprint, k keys) (train.Network, error) {
	if k.Blocks < 0 || k.Blocks > 100 {
		return nil, errors.New("model.blocks must be from 0 to 100")
	}
	r := &residual{dropout: k.Dropout}
	for i, in := 0, b.Features; i < k.Blocks+2; i, in = i+1, k.Width {
		out := k.Width
		if i > k.Blocks {
			out = b.Outputs
		}
		layer, err := nn.NewLinear(fmt.Sprint("layers.", i), in, out, b.Seed)
		if err != nil {
			return nil, err
		}
		r.layers = append(r.layers, layer)
	}
	return r, nil
}

func (r *residual) Params() (params []nn.Param) {
	for _, layer := range r.layers {
		params = append(params, layer.Params()...)
	}
	return params
}

func (r *residual) Forward(pass train.Pass) nn.Value {
	t, last := pass.Tape, len(r.layers)-1
	x := r.layers[0].Forward(t, pass.Features)
	for _, block := range r.layers[1:last] {
		x = t.Add(x, pass.Dropout(t.GELU(block.Forward(t, x)), r.dropout))
	}
	return r.layers[last].Forward(t, x)
}
