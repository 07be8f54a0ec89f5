package forward

import (
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/model"
)

// maxFeatureColumns keeps a very wide array, or a file that only claims one, from filling the memory with names.
const maxFeatureColumns = 1 << 20

// ProblemOf describes the batches of an encoder to a kind of model.
func ProblemOf(encoder *encode.Encoder, seed uint64) models.Problem {
	b := model.Blueprint{Features: encoder.Width(), Image: model.Image(encoder.Image()), Vocabulary: encoder.Vocabulary(), Seed: seed}
	for _, column := range encoder.IDColumns() {
		b.IDs = append(b.IDs, model.IDColumn{Name: column.Name, Count: len(column.IDs) + 1})
	}
	for _, target := range encoder.Targets() {
		b.Targets = append(b.Targets, model.Column{Name: target.Name, Classes: target.Classes, Center: target.Center, Scale: target.Scale})
	}
	b.Outputs = max(len(b.Targets), len(encoder.Classes()))
	return models.Problem{Blueprint: b, SingleTarget: encoder.SingleTarget(), NameFeatures: func() []model.Column { return featureColumns(encoder) }}
}

func featureColumns(encoder *encode.Encoder) (columns []model.Column) {
	if encoder.Width() > maxFeatureColumns {
		return nil
	}
	for _, feature := range encoder.Features() {
		columns = append(columns, model.Column{Name: feature.Name, Center: feature.Center, Scale: feature.Scale})
	}
	return columns
}
