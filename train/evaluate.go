package train

import (
	"io"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/data/stream"
)

// An Evaluation is how a model does on rows with known answers.
type Evaluation struct {
	Rows int
	// Metrics are as in validation: loss, and then accuracy and for two classes auc, or rmse in the target's units.
	// A user's task has its own.
	Metrics  map[string]float64
	Warnings []string
}

// Evaluate measures the model on a table with the target column, for which labels
// is nil, or on an NPY or IDX file with its labels. Name is the file's, for messages.
func (m *Model) Evaluate(file io.Reader, name string, labels io.Reader) (Evaluation, error) {
	rows, err := data.Open(m.predictor.Encoder(), stream.File{Name: name, Content: file}, labels, true)
	if err != nil {
		return Evaluation{}, err
	}
	result, err := m.predictor.Evaluate(rows, name, nil)
	return Evaluation(result), err
}
