package train

import (
	"io"

	"github.com/lockstep/lockstep/internal/predictor"
)

// A Prediction is a model's answer for one row. It has the same bits alone and among other rows.
type Prediction struct {
	// Label is the likeliest class, and the first among equals. Under a user's task it is the first column's class.
	Label string
	// Probabilities follow [Model.Classes]. They are nil for regression.
	Probabilities []float32
	// Value is for regression, in the target's units. Under a user's task it is the first column's number.
	Value float64
	// Values follow [Model.Columns]. Each is a number in its column's units, or an index into its column's Classes.
	Values []float64
}

// Predict returns a prediction for each row, which holds a table's cells by column.
// There is one warning for each column with categories that training did not see.
func (m *Model) Predict(rows ...map[string]string) (predictions []Prediction, warnings []string, err error) {
	return predictor.Cells[Prediction](m.predictor, rows)
}

// PredictFile reads a table, or an NPY or IDX file, of any size, and hands emit the
// predictions in the rows' order, some at a time. Name is the file's, for messages.
func (m *Model) PredictFile(file io.Reader, name string, emit func([]Prediction) error) (warnings []string, err error) {
	return predictor.File(m.predictor, file, name, emit)
}
