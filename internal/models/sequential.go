package models

import (
	"cmp"
	"math"
	"strconv"

	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

// maxParameters is 1 GiB of weights, of which a worker holds several copies: gradients, moments and packed forms.
const maxParameters = 1 << 28

// A sequential is every built-in model: PyTorch's Sequential(Linear, ReLU, Linear, …),
// whose input for text is the mean of a row's word vectors and then its features.
type sequential struct {
	embedding *nn.Embedding // nil without text
	features  int
	layers    []*nn.Linear
	scopes    []string // of each layer's summaries
	dropout   float64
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
	err := cmp.Or(k.Check(), CheckPlainData(b), k.fits(b))
	if err != nil {
		return model.Network{}, err
	}
	s := &sequential{features: b.Features, dropout: k.Dropout}
	if k.Kind == Text {
		if s.embedding, err = nn.NewEmbedding("embedding", b.Vocabulary, k.Embedding, b.Seed); err != nil {
			return model.Network{}, err
		}
	}
	widths := k.widths(b)
	for i, out := range widths[1:] {
		name := strconv.Itoa(2 * i) // Sequential counts the ReLUs too.
		layer, err := nn.NewLinear(name, widths[i], out, b.Seed)
		if err != nil {
			return model.Network{}, err
		}
		s.layers, s.scopes = append(s.layers, layer), append(s.scopes, "layer"+name)
	}
	return model.Network{Params: s.Params(), Forward: s.Forward}, nil
}

func (s *sequential) Params() (params []nn.Param) {
	if s.embedding != nil {
		params = s.embedding.Params()
	}
	for _, layer := range s.layers {
		params = append(params, layer.Params()...)
	}
	return params
}

// Forward also records how much of each hidden layer is active.
func (s *sequential) Forward(pass model.Pass) nn.Value {
	pass.Tape.ReuseMemory()
	x, last := s.input(pass), len(s.layers)-1
	for i, layer := range s.layers[:last] {
		x = layer.ForwardReLU(pass.Tape, x)
		if !pass.Summary.Skip() {
			if units, err := tensor.Data[float32](x.Tensor()); err == nil { // or else the tape has an error to report
				pass.Summary.In(s.scopes[i]).Scalar("active", activeShare(units))
			}
		}
		x = pass.Dropout(x, s.dropout)
	}
	return s.layers[last].Forward(pass.Tape, x)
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

// activeShare counts the units that are not zero, as none is negative.
func activeShare(units []float32) float64 {
	active := 0
	for _, unit := range units {
		active += int(min(math.Float32bits(unit)<<1, 1)) // a branch would be guessed wrong half the time
	}
	return float64(active) / float64(len(units))
}
