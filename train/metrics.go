package train

import (
	"fmt"

	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

// A tally holds sums over rows. They become means only once all replicas' are added up.
type tally struct{ rows, loss, correct float64 }

const (
	tallyName = "tally"
	tallyLen  = 3
)

func (t tally) send(c *replica.Context) error {
	packed, err := c.Engine.Empty(tensor.Float64, tallyLen)
	if err != nil {
		return err
	}
	sums, err := tensor.Data[float64](packed)
	if err != nil {
		return err
	}
	sums[0], sums[1], sums[2] = t.rows, t.loss, t.correct
	c.Sum(tallyName, packed)
	return nil
}

func receiveTally(total replica.Tensors) (tally, error) {
	sums, err := tensor.Data[float64](total[tallyName])
	if err != nil || len(sums) != tallyLen {
		return tally{}, fmt.Errorf("the total has no %q of %d float64 values", tallyName, tallyLen)
	}
	return tally{rows: sums[0], loss: sums[1], correct: sums[2]}, nil
}

// metrics holds the latest step's figures. It is an array so that it can be a tensor of the state.
type metrics [4]float64

const (
	trainLoss = iota
	validatedRows
	validationLoss
	validationAccuracy
)

// validationCollection is apart from the default one, so that thinning that loses no epoch's figures.
const validationCollection = "validation"

// collections are those that the built-in models write to.
var collections = []string{summary.DefaultCollection, validationCollection}

// recordTraining also forgets the last validation, which was of other weights.
func (m *metrics) recordTraining(scope summary.Scope, batch tally) {
	*m = metrics{trainLoss: batch.loss / batch.rows}
	scope.In("train").Scalar("loss", m[trainLoss])
}

func (m *metrics) recordValidation(scope summary.Scope, all tally) {
	m[validatedRows], m[validationLoss], m[validationAccuracy] = all.rows, all.loss/all.rows, all.correct/all.rows
	scope = scope.In("validation")
	scope.Scalar("loss", m[validationLoss], summary.Collections(validationCollection))
	scope.Scalar("accuracy", m[validationAccuracy], summary.Collections(validationCollection))
}

func (m *metrics) byTag() map[string]float64 {
	values := map[string]float64{"train/loss": m[trainLoss]}
	if m[validatedRows] > 0 {
		values["validation/loss"], values["validation/accuracy"] = m[validationLoss], m[validationAccuracy]
	}
	return values
}
