package serve

import (
	"image"

	"github.com/lockstep/lockstep/internal/predictor"
)

// A Prediction is a model's answer for one row. Its slices are the caller's to keep.
type Prediction struct {
	// Label is the likeliest class. Under a user's task it is the first column's class, if that has classes.
	Label string
	// Probabilities follow [Model.Classes].
	Probabilities []float32
	// Value is for regression, in the target's units. Under a user's task it is the first column's number.
	Value float64
	// Values follow [Model.Columns]. Each is a number in its column's units, or an index into its column's Classes.
	Values []float64
}

// Predict returns a prediction for each row, which holds a table's cells by column, spelled as in a file.
// There is one warning for each column with categories or IDs that training did not see.
func (m *Model) Predict(rows ...map[string]string) (predictions []Prediction, warnings []string, err error) {
	return predictor.Cells[Prediction](m.predictor, rows)
}

// PredictImage returns a prediction for each picture, which it resizes as training resized those of a folder.
// It takes a picture as upright, and [image.Decode] does not follow the rotation tag of a phone's photo.
func (m *Model) PredictImage(pictures ...image.Image) ([]Prediction, error) {
	return predictor.Pictures[Prediction](m.predictor, pictures)
}

// PredictFloat32 returns a prediction for each row of numbers, in the units of the training file.
//
// An array's row has its values, flattened; if the file held bytes, they are from 0 to 255. A table's row
// follows [Model.Inputs], with NaN for a missing value. A table with other columns than numbers needs [Model.Predict].
func (m *Model) PredictFloat32(rows ...[]float32) ([]Prediction, error) {
	return predictor.Floats[Prediction](m.predictor, rows)
}

// PredictFloat64 is like [Model.PredictFloat32]. Prefer it for a table, whose cells training read as float64.
func (m *Model) PredictFloat64(rows ...[]float64) ([]Prediction, error) {
	return predictor.Floats[Prediction](m.predictor, rows)
}
