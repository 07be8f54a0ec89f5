package models

import (
	"cmp"

	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
)

// maxParameters is 1 GiB of weights, of which a worker holds several copies: gradients, moments and packed forms.
const maxParameters = 1 << 28

// A sequential is every built-in model for tables: PyTorch's Sequential(Linear, ReLU, Linear, …),
// whose input for text is the mean of a row's word vectors and then its features.
type sequential struct {
	embedding *nn.Embedding // nil without text
	features  int
	dense
}

// fits reports why a built-in model does not suit the data, or is beyond the limits on it.
func (k Keys) fits(b model.Blueprint) error {
	switch {
	case k.Kind == MLP && len(k.Hidden) == 0:
		return jobkey.Bad("model.hidden", `must list a layer; without any, set model.kind = "linear"`)
	case k.Kind == Text && b.Vocabulary == 0:
		return jobkey.Bad("model.kind", `is "text", but no column is: name one, as in data.columns.review = "text"`)
	case k.Kind != Text && b.Vocabulary > 0:
		return jobkey.Bad("model.kind", `is %q, which cannot read the table's text: use "text", or set that column to "ignore" in data.columns`, k.Kind)
	case k.Embedding*b.Vocabulary > maxParameters:
		return jobkey.Bad("model.embedding", "times data.text_buckets gives %d parameters, and the limit is %d", k.Embedding*b.Vocabulary, maxParameters)
	}
	widths, parameters := k.widths(b), k.Embedding*b.Vocabulary
	for i, out := range widths[1:] {
		parameters += (widths[i] + 1) * out
	}
	if parameters > maxParameters {
		return jobkey.Bad("model.hidden", "gives %d parameters on this data, and the limit is %d", parameters, maxParameters)
	}
	return nil
}

func newSequential(k Keys, b model.Blueprint) (model.Network, error) {
	if err := cmp.Or(k.Check(), CheckPlainData(b), k.fits(b)); err != nil {
		return model.Network{}, err
	}
	layers, s := nn.NewBuilder(b.Seed), &sequential{features: b.Features}
	if k.Kind == Text {
		s.embedding = layers.Embedding("embedding", b.Vocabulary, k.Embedding)
	}
	s.dense = newDense(layers, 0, k.widths(b), k.Dropout)
	return model.Network{Params: layers.Params(), Forward: s.Forward}, layers.Err()
}

func (s *sequential) Forward(pass model.Pass) nn.Value {
	pass.Tape.ReuseMemory()
	return s.forwardDense(pass, s.input(pass))
}

func (s *sequential) input(pass model.Pass) nn.Value {
	if s.embedding == nil {
		return pass.Features
	}
	text := pass.Dropout(s.embedding.Bag(pass.Tape, pass.Words, pass.WordSplits), s.dropout)
	if s.features == 0 {
		return text
	}
	return pass.Tape.Concat(1, text, pass.Features)
}
