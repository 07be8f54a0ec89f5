package predictor

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/forward"
	"github.com/lockstep/lockstep/internal/models"
)

// An Evaluation is how a model does on rows with known answers.
type Evaluation struct {
	Rows     int
	Metrics  map[string]float64
	Warnings []string
}

// Evaluate takes rows that were opened with [Predictor.Encoder], with their targets.
// Observe may be nil. Otherwise it sees each batch, with the network's outputs if the predictions are the built-in ones.
func (p *Predictor) Evaluate(rows *encode.Rows, name string, observe func(b *encode.Batch, outputs []float32)) (result Evaluation, err error) {
	score := forward.NewScore(p.model)
	err = p.eachBatch(rows, func(w *workspace, before int) error {
		result.Rows = before + w.batch.Rows
		if err := p.run(w, before, func() error { return score.Add(w.runner) }); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		switch {
		case observe == nil:
		case p.encoder.SingleTarget() && !p.model.OwnPredictions:
			observe(&w.batch, w.runner.Outputs())
		default:
			observe(&w.batch, nil)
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
