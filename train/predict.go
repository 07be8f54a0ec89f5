package train

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/compute/detmath"
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/nn"
)

// predictionRows is how many rows are in memory at a time. It changes no prediction.
const predictionRows = 256

// A Prediction is a model's answer for one row. It has the same bits alone and among other rows.
type Prediction struct {
	// Label is the likeliest class, and the first among equals.
	Label string
	// Probabilities follow [Model.Classes]. They are nil for regression.
	Probabilities []float32
	// Value is for regression, in the target's units.
	Value float64
}

// Predict returns a prediction for each row, which holds a table's cells by column.
// There is one warning for each column with categories that training did not see.
func (m *Model) Predict(rows ...map[string]string) (predictions []Prediction, warnings []string, err error) {
	var batch data.Batch
	if warnings, err = m.encoder.Encode(&batch, rows...); err != nil || len(rows) == 0 {
		return nil, nil, err
	}
	predictions, err = m.predict(&batch, 0)
	return predictions, warnings, err
}

// PredictFile reads a table, or an NPY or IDX file, of any size, and hands emit the
// predictions in the rows' order, some at a time. Name is the file's, for messages.
func (m *Model) PredictFile(file io.Reader, name string, emit func([]Prediction) error) (warnings []string, err error) {
	rows, err := m.encoder.Open(file, name, nil, false)
	if err != nil {
		return nil, err
	}
	err = eachBatch(rows, func(batch *data.Batch, before int) error {
		predictions, err := m.predict(batch, before)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return emit(predictions)
	})
	return rows.Warnings(), err
}

// eachBatch also tells use how many rows came before.
func eachBatch(rows *data.Rows, use func(batch *data.Batch, before int) error) error {
	var batch data.Batch
	for before := 0; ; before += batch.Rows {
		if _, err := rows.Next(&batch, predictionRows); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := use(&batch, before); err != nil {
			return err
		}
	}
}

func (m *Model) predict(batch *data.Batch, before int) ([]Prediction, error) {
	predictions, classes := make([]Prediction, batch.Rows), m.encoder.Classes()
	err := m.forward(batch, func(_ *nn.Tape, _ nn.Value, values []float32) error {
		if err := m.checkOutputs(values, before); err != nil {
			return err
		}
		for i := range predictions {
			row := values[i*m.outputs:][:m.outputs:m.outputs]
			if len(classes) == 0 {
				predictions[i].Value = m.encoder.TargetOf(row[0])
				continue
			}
			predictions[i].Label = classes[slices.Index(row, slices.Max(row))]
			predictions[i].Probabilities = probabilitiesOf(row)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return predictions, nil
}

func (m *Model) checkOutputs(values []float32, before int) error {
	at := slices.IndexFunc(values, func(v float32) bool { return math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) })
	if at >= 0 {
		return fmt.Errorf("data row %d gives an output that is not finite: its numbers are far beyond those of training", before+at/m.outputs+1)
	}
	return nil
}

func probabilitiesOf(logits []float32) []float32 {
	highest, total := float64(slices.Max(logits)), 0.0
	shares := make([]float64, len(logits))
	for i, logit := range logits {
		shares[i] = detmath.Exp(float64(logit) - highest)
		total += shares[i]
	}
	probabilities := make([]float32, len(logits))
	for i, share := range shares {
		probabilities[i] = float32(share / total)
	}
	return probabilities
}
