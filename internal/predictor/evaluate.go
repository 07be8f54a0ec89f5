package predictor

import (
	"fmt"
	"io"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/forward"
	"github.com/lockstep/lockstep/internal/models"
)

// An Evaluation is how a model does on rows with known answers.
type Evaluation struct {
	Rows     int
	Metrics  map[string]float64
	Warnings []string
}

// Evaluate measures the model on a table with its targets, or on an array with its labels.
func (p *Predictor) Evaluate(file io.Reader, name string, labels io.Reader) (Evaluation, error) {
	rows, err := p.encoder.Open(file, name, labels, true)
	if err != nil {
		return Evaluation{}, err
	}
	return p.EvaluateRows(rows, name)
}

// EvaluateRows takes rows that were opened with [Predictor.Encoder], with their targets.
func (p *Predictor) EvaluateRows(rows *data.Rows, name string) (result Evaluation, err error) {
	score := forward.NewScore(p.model)
	err = p.eachBatch(rows, func(w *workspace, before int) error {
		result.Rows = before + w.batch.Rows
		if err := p.run(w, before, func() error { return score.Add(w.runner) }); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
	switch {
	case err != nil:
		return Evaluation{}, err
	case result.Rows == 0 && len(p.blueprint.Targets) == 0:
		return Evaluation{}, fmt.Errorf("%s has no rows", name)
	case result.Rows == 0:
		return Evaluation{}, fmt.Errorf("%s has no row with a target", name)
	}
	result.Warnings = rows.Warnings()
	err = models.Guard(func() error {
		result.Metrics = score.Figures()
		return nil
	})
	return result, err
}
