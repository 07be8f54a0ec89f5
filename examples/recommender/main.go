// Command recommender predicts a user's rating of a film from their IDs alone, by matrix factorisation.
//
//	go run ./recommender train recommender/job.toml --run runs/films
//	go run ./recommender eval runs/films synthetic/ratings-test.csv
//	go run ./recommender predict runs/films synthetic/ratings-test.csv
package main

import (
	"errors"
	"strings"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/train"
)

// keys are the kind's own, under [model] in a job file.
type keys struct {
	Factors int `toml:"factors"` // the numbers that describe a user, and a film
}

var kind = model.NewKind("recommender", keys{Factors: 8}, build)

func main() { lockstep.Main(lockstep.Model(train.KindOf(kind))) }

func build(b model.Blueprint, k keys) (model.Network, error) {
	if len(b.IDs) != 2 || len(b.Targets) != 1 || b.Targets[0].Classes != nil {
		return model.Network{}, errors.New(`it needs two "id" columns in data.columns, a data.target, and data.task = "regression"`)
	}
	film, user := b.IDs[0], b.IDs[1] // They are sorted by name, but the model treats both alike.
	layers := nn.NewBuilder(b.Seed)
	table := func(column model.IDColumn, name string, width int) func(model.Pass) nn.Value {
		rows := layers.Embedding(strings.ToLower(column.Name)+"."+name, column.Count, width)
		layers.InitNormal(0.05, rows.Weight) // Row 0 never learns, so a newcomer stays near the average.
		return func(p model.Pass) nn.Value { return rows.Forward(p.Tape, p.IDs[column.Name]) }
	}
	userFactors, filmFactors := table(user, "factors", k.Factors), table(film, "factors", k.Factors)
	userBias, filmBias := table(user, "bias", 1), table(film, "bias", 1)

	// The outputs are standardised, and the target's scale turns a miss back into stars.
	starsOff := func(p model.Pass, outputs nn.Value) model.Tally {
		return model.Tally{Sum: p.Tape.AbsoluteError(outputs, p.Targets).Scalar() * b.Targets[0].Scale, Count: float64(p.Rows)}
	}
	return model.Network{
		Params: layers.Params(),
		Forward: func(p model.Pass) nn.Value {
			t := p.Tape
			match := t.Reshape(t.Sum(t.Multiply(userFactors(p), filmFactors(p)), 1), p.Rows, 1)
			return t.Add(match, t.Add(userBias(p), filmBias(p)))
		},
		// The loss, the rmse and the predictions stay those of the built-in regression.
		Task: model.Task{Metrics: []model.Metric{{Name: "mae", Measure: starsOff}}},
	}, layers.Err()
}
