package train

import (
	"math/rand/v2"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/summary"
)

// A Network is the part of a model from [NewKind] that has weights. The rest is the
// same for all: the data, the loss, the optimiser and validation.
//
// A network with an [nn.BatchNorm] also needs the method Buffers() []nn.Buffer, which an embedded [nn.Builder] gives it.
type Network interface {
	// Params returns every weight, as contiguous float32.
	Params() []nn.Param
	// Forward returns [rows, Outputs]: a logit for each class, or for regression
	// one standardised number. A row's output must not depend on the other rows, except through an [nn.BatchNorm] in training.
	// Forward changes nothing in the network, as many goroutines may call it at once.
	Forward(pass Pass) nn.Value
}

// A Pass holds the rows of one forward pass through a [Network].
type Pass struct {
	Tape *nn.Tape
	// Features is [rows, Features].
	Features nn.Value
	// Row i has the words Words[WordSplits[i]:WordSplits[i+1]], each below Vocabulary.
	Words, WordSplits []int32
	// Training is false in validation and prediction, and Rand is then nil.
	Training bool
	Rand     rand.Source
	// Summary records nothing outside training.
	Summary summary.Scope
}

// Dropout is [nn.Tape.Dropout] in training, and otherwise returns x.
func (p Pass) Dropout(x nn.Value, rate float64) nn.Value {
	return model.Pass{Tape: p.Tape, Training: p.Training, Rand: p.Rand}.Dropout(x, rate)
}

// A Blueprint describes the data that a [Network] is to be built for.
type Blueprint struct {
	// Features is the count of numbers in a row, which may be 0.
	Features int
	// Vocabulary is the number of IDs that words are hashed to, or 0 without text.
	Vocabulary int
	// Outputs is the number of classes, or 1 for regression.
	Outputs int
	// Seed is all that the first weights may depend on.
	Seed uint64
}

func adaptNetwork(network Network) model.Network {
	adapted := model.Network{Params: network.Params(), Forward: func(p model.Pass) nn.Value {
		return network.Forward(Pass{
			Tape: p.Tape, Features: p.Features, Words: p.Words, WordSplits: p.WordSplits,
			Training: p.Training, Rand: p.Rand, Summary: p.Summary,
		})
	}}
	if buffered, ok := network.(interface{ Buffers() []nn.Buffer }); ok {
		adapted.Buffers = buffered.Buffers()
	}
	return adapted
}
