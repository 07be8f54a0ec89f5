package models

import (
	"cmp"
	"strconv"

	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
)

// maxParameters is 1 GiB of weights, of which a worker holds several copies: gradients, moments and packed forms.
const maxParameters = 1 << 28

// A sequential is every built-in model for tables: PyTorch's Sequential(Linear, ReLU, Linear, …),
// whose input is the mean of a row's word vectors, then the vector of each of its IDs, and then its features.
type sequential struct {
	embedding *nn.Embedding // nil without text
	idTables  []*nn.Embedding
	idColumns []model.IDColumn
	features  int
	dense
}

// fits reports why a built-in model does not suit the data, or is beyond the limits on it.
func (k Keys) fits(b model.Blueprint) error {
	vectors := b.Vocabulary
	for _, column := range b.IDs {
		vectors += column.Count
	}
	switch {
	case k.Kind == MLP && len(k.Hidden) == 0:
		return jobkey.Bad("model.hidden", `must list a layer; without any, set model.kind = "linear"`)
	case k.Kind == Text && b.Vocabulary == 0:
		return jobkey.Bad("model.kind", `is "text", but no column is: name one, as in data.columns.review = "text"`)
	case k.Kind != Text && b.Vocabulary > 0:
		return jobkey.Bad("model.kind", `is %q, which cannot read the table's text: use "text", or set that column to "ignore" in data.columns`, k.Kind)
	case k.Embedding*b.Vocabulary > maxParameters:
		return jobkey.Bad("model.embedding", "times data.text_buckets gives %d parameters, and the limit is %d", k.Embedding*b.Vocabulary, maxParameters)
	case k.Embedding*vectors > maxParameters:
		return jobkey.Bad("model.embedding", "times the values of the columns gives %d parameters, and the limit is %d", k.Embedding*vectors, maxParameters)
	case k.Embedding > 0 && vectors == 0:
		return jobkey.Bad("model.embedding", `is for a table with text, or with a column that data.columns calls "embedding"`)
	}
	widths, parameters := k.widths(b), k.Embedding*vectors
	for i, out := range widths[1:] {
		parameters += (widths[i] + 1) * out
	}
	if parameters > maxParameters {
		return jobkey.Bad("model.hidden", "gives %d parameters on this data, and the limit is %d", parameters, maxParameters)
	}
	return nil
}

func newSequential(k Keys, b model.Blueprint) (model.Network, error) {
	if err := cmp.Or(k.Check(), checkOneTarget(b), k.fits(b)); err != nil {
		return model.Network{}, err
	}
	layers, s := nn.NewBuilder(b.Seed), &sequential{features: b.Features, idColumns: b.IDs}
	if k.Kind == Text {
		s.embedding = layers.Embedding("embedding", b.Vocabulary, k.Embedding)
	}
	for i, column := range b.IDs {
		s.idTables = append(s.idTables, layers.Embedding("embeddings."+strconv.Itoa(i), column.Count, k.Embedding))
	}
	s.dense = newDense(layers, 0, k.widths(b), k.Dropout)
	return model.Network{Params: layers.Params(), Forward: s.Forward}, layers.Err()
}

func (s *sequential) Forward(pass model.Pass) nn.Value {
	pass.Tape.ReuseMemory()
	return s.forwardDense(pass, s.input(pass))
}

func (s *sequential) input(pass model.Pass) nn.Value {
	var room [4]nn.Value // which spares most passes an allocation
	parts := room[:0]
	if s.embedding != nil {
		parts = append(parts, pass.Dropout(s.embedding.Bag(pass.Tape, pass.Words, pass.WordSplits), s.dropout))
	}
	for i, table := range s.idTables {
		parts = append(parts, pass.Dropout(table.Forward(pass.Tape, pass.IDs[s.idColumns[i].Name]), s.dropout))
	}
	if s.features > 0 || len(parts) == 0 {
		parts = append(parts, pass.Features)
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return pass.Tape.Concat(1, parts...)
}
