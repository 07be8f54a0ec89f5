package model

import (
	"math/rand/v2"

	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

// A Network is a model's weights, and what it computes with them.
type Network struct {
	// Params lists every weight, as contiguous float32. [nn.Builder] keeps such a list.
	Params []nn.Param
	// Buffers lists the running statistics of batch normalisation. [nn.Builder] keeps that list too.
	// They are saved with the weights, and model.freeze matches them, but the optimiser never sees them.
	Buffers []nn.Buffer
	// Forward returns the outputs for some rows. A row's outputs must not depend on the other rows,
	// except through an [nn.BatchNorm] in training.
	//
	// The built-in loss and predictions need [rows, Outputs]: a logit for each class, or
	// for regression one standardised number. A task with its own Loss and Columns takes any shape.
	//
	// A language task needs [rows·Context, Outputs]: at each place, a logit for each token that may come next.
	// Those must not depend on the tokens at later places.
	Forward func(p Pass) nn.Value
	// Task says what the outputs are for. The zero Task is classification or regression, as the target
	// suggests, or under data.task = "language" the prediction of the next token.
	Task Task
}

// A Pass holds the rows of one forward pass through a [Network]. Its slices are for reading, until the call returns.
type Pass struct {
	Tape *nn.Tape
	Rows int
	// Features is [Rows, Features].
	Features nn.Value
	// Images is the same numbers as [Rows, Height, Width, Channels], if [Blueprint.Image] is set.
	Images nn.Value
	// Row i has the words Words[WordSplits[i]:WordSplits[i+1]], each below Vocabulary.
	Words, WordSplits []int32
	// IDs has each row's ID, by the name of the column. To visit all columns, follow the order of [Blueprint.IDs].
	IDs map[string][]int32
	// Tokens is [Rows, Blueprint.Context] in row-major order, under a language task. Each is below Vocabulary.
	Tokens []int32

	// Targets is [Rows, len(Blueprint.Targets)] in row-major order. Each is a standardised number or the index
	// of a class, so a column of "no" and "yes" gives 0 and 1. A missing or unknown value is NaN. It is empty in prediction.
	Targets []float32
	// Labels has each row's class if data.target has classes. A class that training never saw is -1. It is empty in prediction.
	// Under a language task it has the token that follows each of Tokens, or -1 where a short row was filled up.
	Labels []int32
	// Weights has each row's weight if the job has data.weight. It is empty otherwise, and in eval and prediction.
	// A task's own Loss should multiply each row's loss by it, and count its sum.
	Weights []float32

	// Training is false in validation and prediction, and Rand is then nil.
	Training bool
	Rand     rand.Source
	// Summary records nothing outside training.
	Summary summary.Scope
}

// Dropout is [nn.Tape.Dropout] in training, and otherwise returns x.
func (p Pass) Dropout(x nn.Value, rate float64) nn.Value {
	if !p.Training || rate == 0 {
		return x
	}
	return p.Tape.Dropout(x, rate, p.Rand)
}

// Floats returns the elements of v in row-major order, for reading until the pass is over.
// It returns nil for the result of an operation that failed, whose error the tape reports.
func Floats(v nn.Value) []float32 {
	x := v.Tensor()
	if !x.Valid() {
		return nil
	}
	values, _ := tensor.Data[float32](x) // A tape's tensors are contiguous float32.
	return values
}
