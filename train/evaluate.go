package train

import (
	"fmt"
	"io"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/nn"
)

// An Evaluation is how a model does on rows with known answers.
type Evaluation struct {
	Rows int
	// Metrics are as in validation: loss, and then accuracy and for two classes auc, or rmse in the target's units.
	Metrics  map[string]float64
	Warnings []string
}

// Evaluate measures the model on a table with the target column, for which labels
// is nil, or on an NPY or IDX file with its labels. Name is the file's, for messages.
func (m *Model) Evaluate(file io.Reader, name string, labels io.Reader) (Evaluation, error) {
	rows, err := m.encoder.Open(file, name, labels, true)
	if err != nil {
		return Evaluation{}, err
	}
	scores, count := newScorer(m.encoder), 0
	err = eachBatch(rows, func(batch *data.Batch, before int) error {
		count = before + batch.Rows
		return m.forward(batch, func(tape *nn.Tape, outputs nn.Value, values []float32) error {
			if err := m.checkOutputs(values, before); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			return scores.add(tape, outputs, batch, nil)
		})
	})
	if err != nil {
		return Evaluation{}, err
	}
	if count == 0 {
		return Evaluation{}, fmt.Errorf("%s has no row with a target", name)
	}
	return Evaluation{Rows: count, Metrics: scores.metrics(), Warnings: rows.Warnings()}, nil
}
