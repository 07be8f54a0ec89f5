package train

import (
	"fmt"

	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

// These are apart from the default collection, so that thinning that loses no
// epoch's figures, and as the last two take a pass over all weights.
const (
	validationCollection = "validation"
	gradientsCollection  = "gradients"
	weightsCollection    = "weights"
)

// collections are those that training writes to.
var collections = []string{summary.DefaultCollection, validationCollection, gradientsCollection, weightsCollection}

// defaultEvery keeps the costly summaries well under 1% of a run's time.
var defaultEvery = map[string]int64{gradientsCollection: 20, weightsCollection: 500}

var validationMetrics = [...]string{"loss", "accuracy", "auc", "rmse"}

// metrics holds the figures of one step's weights: the training loss, and then
// the validationMetrics. It is an array so that it can be a tensor of the state.
type metrics [1 + len(validationMetrics)]float64

// absent marks a figure that was not measured. None is negative, and state holds no NaN.
const absent = -1

func (m *metrics) forget() {
	for i := range m {
		m[i] = absent
	}
}

// recordTraining also forgets the last validation, which was of other weights.
func (m *metrics) recordTraining(scope summary.Scope, loss float64) {
	m.forget()
	m[0] = loss
	scope.In("train").Scalar("loss", loss)
}

func (m *metrics) recordValidation(scope summary.Scope, values map[string]float64) {
	for i, name := range validationMetrics {
		if value, ok := values[name]; ok {
			m[1+i] = value
			scope.In("validation").Scalar(name, value, summary.Collections(validationCollection))
		}
	}
}

func (m *metrics) byTag() map[string]float64 {
	values := map[string]float64{}
	if m[0] != absent {
		values["train/loss"] = m[0]
	}
	for i, name := range validationMetrics {
		if m[1+i] != absent {
			values["validation/"+name] = m[1+i]
		}
	}
	return values
}

// sumsName is the result that holds a round's few float64 sums. The slash keeps it from weights' usual names.
const sumsName = "train/sums"

func sendSums(c *replica.Context, values ...float64) error {
	packed, err := c.Engine.Empty(tensor.Float64, len(values))
	if err != nil {
		return err
	}
	sums, err := tensor.Data[float64](packed)
	if err != nil {
		return err
	}
	copy(sums, values)
	c.Sum(sumsName, packed)
	return nil
}

func receiveSums(total replica.Tensors, into []float64) error {
	sums, err := tensor.Data[float64](total[sumsName])
	if err != nil || len(sums) != len(into) {
		return fmt.Errorf("the total has no %q of %d float64 values", sumsName, len(into))
	}
	copy(into, sums)
	return nil
}
