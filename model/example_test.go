package model_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/train"
)

// This defines a network with one hidden layer, and trains it on the built-in digits.
// To train it from the command line instead, pass the kind to lockstep.Model.
func Example() {
	type keys struct {
		Width int `toml:"width"`
	}
	kind := model.NewKind("shallow", keys{Width: 64}, func(b model.Blueprint, k keys) (model.Network, error) {
		layers := nn.NewBuilder(b.Seed)
		hidden, output := layers.Linear("hidden", b.Features, k.Width), layers.Linear("output", k.Width, b.Outputs)
		forward := func(p model.Pass) nn.Value {
			return output.Forward(p.Tape, p.Tape.SiLU(hidden.Forward(p.Tape, p.Features)))
		}
		return model.Network{Params: layers.Params(), Forward: forward}, layers.Err()
	})

	job, _, err := train.ReadJob("", []string{"model.kind=shallow", "model.width=32", "epochs=5"}, train.KindOf(kind))
	if err != nil {
		log.Fatal(err)
	}
	result, err := cluster.Run(context.Background(), cluster.Config{Workers: 2, Job: job}, train.Factory(train.KindOf(kind)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("accuracy %.2f\n", result.Metrics["validation/accuracy"])
	// Output: accuracy 0.95
}
