package predictor

import (
	"fmt"
	"image"
	"math"

	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/model"
)

// An Answer is the prediction for one row. Package serve explains the fields.
type Answer struct {
	Label         string
	Probabilities []float32
	Value         float64
	Values        []float64
}

// A Prediction has the fields of an Answer. Package serve declares its own, and gets it with no copy.
type Prediction interface {
	~struct {
		Label         string
		Probabilities []float32
		Value         float64
		Values        []float64
	}
}

// Cells predicts rows that hold a table's cells by column.
func Cells[P Prediction](p *Predictor, rows []map[string]string) (predictions []P, warnings []string, err error) {
	err = p.with(func(w *workspace) (err error) {
		if warnings, err = p.encoder.Encode(&w.batch, rows...); err != nil || len(rows) == 0 {
			return err
		}
		predictions, err = predict[P](p, w, 0)
		return err
	})
	return predictions, warnings, err
}

// Floats predicts rows of plain numbers, in the units of the training file.
func Floats[P Prediction, T float32 | float64](p *Predictor, rows [][]T) (predictions []P, err error) {
	err = p.with(func(w *workspace) (err error) {
		if err := encode.Floats(p.encoder, &w.batch, rows...); err != nil || len(rows) == 0 {
			return err
		}
		predictions, err = predict[P](p, w, 0)
		return err
	})
	return predictions, err
}

// Pictures predicts pictures of any size.
func Pictures[P Prediction](p *Predictor, pictures []image.Image) (predictions []P, err error) {
	rows, err := p.encoder.OpenPictures(pictures)
	if err != nil {
		return nil, err
	}
	if _, err := Rows(p, rows, "the images", func(some []P) error {
		predictions = append(predictions, some...)
		return nil
	}); err != nil {
		return nil, err
	}
	return predictions, nil
}

// Rows hands emit the predictions, some at a time, for rows that were opened with [Predictor.Encoder]. Name is for messages.
func Rows[P Prediction](p *Predictor, rows *encode.Rows, name string, emit func([]P) error) (warnings []string, err error) {
	err = p.eachBatch(rows, func(w *workspace, before int) error {
		predictions, err := predict[P](p, w, before)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return emit(predictions)
	})
	return rows.Warnings(), err
}

// predict returns the predictions for the workspace's batch, in memory of their own.
func predict[P Prediction](p *Predictor, w *workspace, before int) ([]P, error) {
	var raw []float32
	err := p.run(w, before, func() (err error) {
		raw, _, err = w.runner.Predict()
		return err
	})
	columns, classes := p.model.Task.Columns, len(p.model.Classes)
	width := len(columns)
	if err == nil {
		err = checkFinite(raw, width, before)
	}
	if err != nil {
		return nil, err
	}
	predictions, values, probabilities := make([]P, w.batch.Rows), make([]float64, len(raw)), make([]float32, w.batch.Rows*classes)
	for row := range predictions {
		one := Answer{Values: values[row*width:][:width:width]}
		decode(one.Values, raw[row*width:], columns)
		if labels := columns[0].Classes; len(labels) > 0 {
			one.Label = labels[int(one.Values[0])]
		} else {
			one.Value = one.Values[0]
		}
		if classes > 0 {
			one.Probabilities = probabilities[row*classes:][:classes:classes]
			copy(one.Probabilities, raw[row*width+1:])
		}
		predictions[row] = P(one)
	}
	return predictions, nil
}

// decode turns a row of the task's numbers into each column's units, or into the index of the nearest class.
func decode(into []float64, raw []float32, columns []model.Column) {
	for i := range columns {
		column, value := &columns[i], float64(raw[i])
		switch {
		case len(column.Classes) > 0:
			value = min(max(math.Round(value), 0), float64(len(column.Classes)-1))
		case column.Scale != 0:
			value = float64(value*column.Scale) + column.Center
		}
		into[i] = value
	}
}
