package train

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/summary"
)

// These are apart from the default collection, so that thinning that loses no
// epoch's figures, and as the others take a pass over all weights.
const (
	validationCollection = "validation"
	gradientsCollection  = "gradients"
	weightsCollection    = "weights"
	samplesCollection    = "samples"
)

// collections are those that training writes to.
var collections = []string{summary.DefaultCollection, validationCollection, gradientsCollection, weightsCollection, samplesCollection}

// defaultEvery keeps the costly summaries well under 1% of a run's time.
var defaultEvery = map[string]int64{gradientsCollection: 20, weightsCollection: 500}

// metrics holds the figures of one step's weights.
type metrics struct {
	// names are those of validation's figures.
	names []string
	// values is a tensor of the state: the training loss, and then a figure for each name.
	values []float64
	// absent marks a figure that was not measured, as the state holds no NaN.
	absent float64
}

func newMetrics(m *models.Model) *metrics {
	// Stored runs of the built-in tasks have this layout, in which no figure is negative.
	held := &metrics{names: []string{models.LossMetric, "accuracy", "auc", "rmse"}, absent: -1}
	if m.OwnTask {
		held = &metrics{names: []string{models.LossMetric}, absent: -math.MaxFloat64}
		for _, metric := range m.Task.Metrics {
			held.names = append(held.names, metric.Name)
		}
		held.names = slices.Compact(held.names) // Under weights, the first metric is the loss.
	}
	held.values = make([]float64, 1+len(held.names))
	return held
}

func (m *metrics) forget() {
	for i := range m.values {
		m.values[i] = m.absent
	}
}

func (m *metrics) recordTraining(scope summary.Scope, loss float64) {
	m.values[0] = loss
	scope.In("train").Scalar("loss", loss)
}

func (m *metrics) recordValidation(scope summary.Scope, figures map[string]float64) {
	for i, name := range m.names {
		if value, ok := figures[name]; ok {
			m.values[1+i] = value
			scope.In("validation").Scalar(name, value, summary.Collections(validationCollection))
		}
	}
}

func (m *metrics) byTag() map[string]float64 {
	figures := map[string]float64{}
	if m.values[0] != m.absent {
		figures["train/loss"] = m.values[0]
	}
	for i, name := range m.names {
		if m.values[1+i] != m.absent {
			figures["validation/"+name] = m.values[1+i]
		}
	}
	return figures
}
