// Command autoencoder squeezes each row through a few numbers, and learns to give the row back.
// It needs no target. A row that comes back badly is unlike the training rows.
//
//	go run ./autoencoder train autoencoder/job.toml --run runs/autoencoder
//	go run ./autoencoder eval runs/autoencoder ../train/digits.csv.gz
//	go run ./autoencoder predict runs/autoencoder ../train/digits.csv.gz
package main

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/train"
)

// keys are the kind's own, under [model] in a job file.
type keys struct {
	Width int `toml:"width"`
	Code  int `toml:"code"` // the numbers that a row is squeezed into
}

var kind = model.NewKind("autoencoder", keys{Width: 64, Code: 8}, build)

func main() { lockstep.Main(lockstep.Model(train.KindOf(kind))) }

func build(b model.Blueprint, k keys) (model.Network, error) {
	layers := nn.NewBuilder(b.Seed)
	in, encode := layers.Linear("encoder.0", b.Features, k.Width), layers.Linear("encoder.2", k.Width, k.Code)
	decode, out := layers.Linear("decoder.0", k.Code, k.Width), layers.Linear("decoder.2", k.Width, b.Features)
	if err := layers.Err(); err != nil {
		return model.Network{}, err
	}
	codeOf := func(p model.Pass) nn.Value { return encode.Forward(p.Tape, in.ForwardReLU(p.Tape, p.Features)) }

	columns := []model.Column{{Name: "error"}}
	for i := range k.Code {
		columns = append(columns, model.Column{Name: fmt.Sprint("code_", i)})
	}
	return model.Network{
		Params:  layers.Params(),
		Forward: func(p model.Pass) nn.Value { return out.Forward(p.Tape, decode.ForwardReLU(p.Tape, codeOf(p))) },
		Task: model.Task{
			// The input is the target. A table's features are standardised, so guessing their means would cost 1.
			Loss: func(p model.Pass, restored nn.Value) (nn.Value, float64) {
				return p.Tape.SquaredError(restored, model.Floats(p.Features)), float64(p.Rows * b.Features)
			},
			// A prediction is the row's error, its code, and the restored row in the file's units.
			Columns: slices.Concat(columns, b.FeatureColumns),
			Predict: func(p model.Pass, restored nn.Value) nn.Value {
				t := p.Tape
				miss := t.Subtract(restored, p.Features)
				rowError := t.Reshape(t.Mean(t.Multiply(miss, miss), 1), p.Rows, 1)
				return t.Concat(1, rowError, codeOf(p), restored)
			},
		},
	}, nil
}
