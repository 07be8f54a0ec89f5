package train

import (
	"io"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/data/stream"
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
}

func predictionsOf(answers []predictor.Answer) (predictions []Prediction) {
	for _, a := range answers {
		predictions = append(predictions, Prediction{a.Label, a.Probabilities, a.Value})
	}
	return predictions
}

// Predict returns a prediction for each row, which holds a table's cells by column.
// There is one warning for each column with values that training did not see.
func (m *Model) Predict(rows ...map[string]string) (predictions []Prediction, warnings []string, err error) {
	answers, warnings, err := predictor.Cells[predictor.Answer](m.predictor, rows)
	return predictionsOf(answers), warnings, err
}

// PredictFile reads a table, or an NPY or IDX file, of any size, and hands emit the
// predictions in the rows' order, some at a time. Name is the file's, for messages.
func (m *Model) PredictFile(file io.Reader, name string, emit func([]Prediction) error) (warnings []string, err error) {
	rows, err := data.Open(m.predictor.Encoder(), stream.File{Name: name, Content: file}, nil, false)
	if err != nil {
		return nil, err
	}
	return predictor.Rows(m.predictor, rows, name, func(answers []predictor.Answer) error { return emit(predictionsOf(answers)) })
}
