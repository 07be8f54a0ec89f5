// Command multi-label gives a text any number of tags, each of which is a column of "yes" and "no".
//
//	go run ./multi-label train multi-label/job.toml --run runs/tags
//	go run ./multi-label eval runs/tags synthetic/tickets-test.csv
//	go run ./multi-label predict runs/tags synthetic/tickets-test.csv
package main

import (
	"fmt"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/train"
)

// keys are the kind's own, under [model] in a job file.
type keys struct {
	Width int `toml:"width"` // of a word's vector
}

var kind = model.NewKind("tagger", keys{Width: 16}, build)

func main() { lockstep.Main(lockstep.Model(train.KindOf(kind))) }

func build(b model.Blueprint, k keys) (model.Network, error) {
	for _, target := range b.Targets {
		if len(target.Classes) != 2 {
			return model.Network{}, fmt.Errorf("target %q must have two values, such as yes and no", target.Name)
		}
	}
	layers := nn.NewBuilder(b.Seed)
	words, tags := layers.Embedding("words", b.Vocabulary, k.Width), layers.Linear("tags", k.Width, len(b.Targets))
	return model.Network{
		Params:  layers.Params(),
		Forward: func(p model.Pass) nn.Value { return tags.Forward(p.Tape, words.Bag(p.Tape, p.Words, p.WordSplits)) },
		Task: model.Task{
			Loss: func(p model.Pass, logits nn.Value) (nn.Value, float64) { // An empty cell is NaN, and costs nothing.
				return p.Tape.Sum(p.Tape.SigmoidCrossEntropyEach(logits, p.Targets)), float64(len(p.Targets))
			},
			Metrics: []model.Metric{{Name: "f1", Measure: measureF1}},
			// A target's column rounds a probability to its "no" or "yes".
			Columns: b.Targets,
			Predict: func(p model.Pass, logits nn.Value) nn.Value { return p.Tape.Sigmoid(logits) },
		},
	}, layers.Err()
}

// measureF1 tallies the F1 score over all tags: twice the hits, divided by the predicted and the true tags.
func measureF1(p model.Pass, logits nn.Value) (tally model.Tally) {
	for i, logit := range model.Floats(logits) {
		switch predicted, tagged := logit >= 0, p.Targets[i] == 1; {
		case predicted && tagged:
			tally.Sum, tally.Count = tally.Sum+2, tally.Count+2
		case tagged || predicted && p.Targets[i] == 0:
			tally.Count++
		}
	}
	return tally
}
