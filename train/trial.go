package train

import (
	"fmt"
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/forward"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/weightless"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensor/portable"
)

// trialRows is few, and seldom a layer's width, so that an axis in the wrong place shows.
const trialRows = 7

// trial takes some rows through the model, so that a fault in a user's code shows before any worker starts.
func (t *trainer) trial() (warnings []string, err error) {
	engine, err := tensor.NewEngine(1)
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	try := func(rows int) error {
		return models.Guard(func() (err error) {
			l := t.newLane()
			// Each pass takes the memory of the one before, as a large model's activations are large too.
			pass := func(run func(*tensor.Engine) error) {
				if err == nil {
					engine.Reset()
					err = l.gatherTraining(engine, 1, 0, rows)
				}
				if err == nil {
					err = run(engine)
				}
			}
			pass(func(engine *tensor.Engine) (err error) {
				warnings, err = l.tryTraining(engine)
				return err
			})
			if len(t.blueprint.IDs) > 0 {
				pass(l.tryHighestIDs)
			}
			if t.model.OwnTask || t.validation.rows > 0 {
				pass(l.tryValidation)
			}
			switch {
			case err != nil:
			case t.sample != nil:
				_, err = t.sample(engine)
			case t.model.OwnTask:
				pass(l.tryPrediction)
			}
			return err
		})
	}
	// A network may work only on as many rows as a replica gets, so those have the last word.
	rows := t.feed.share(1, 0)
	if rows > trialRows && try(trialRows) == nil {
		return warnings, nil
	}
	err = try(rows)
	return warnings, err
}

func (l *lane) tryTraining(engine *tensor.Engine) (warnings []string, err error) {
	m := l.trainer.model
	loss, count, err := l.learn(engine, model.Pass{Training: true, Rand: portable.NewSource(weightless.JobSeed(l.trainer.blueprint.Seed))}, nn.Gradients{})
	if err == nil && m.OwnTask && (math.IsNaN(loss) || math.IsInf(loss, 0)) {
		err = fmt.Errorf("the loss is %v with the first weights; if targets are missing, and so NaN, use a loss that ignores them", loss)
	}
	if err == nil {
		err = l.checkBuffers()
	}
	var unlisted []string
	for _, param := range l.runner.Tape.Params() {
		if !sameEntries(m.Weights[param.Name], param.Tensor) {
			unlisted = append(unlisted, param.Name)
		}
	}
	if count == 0 && loss != 0 && m.OwnTask {
		warnings = append(warnings, fmt.Sprintf("warning: the task's Loss gave the sum %.4g with the count 0, and a batch whose count is 0 makes no update", loss))
	}
	if len(unlisted) > 0 {
		warnings = append(warnings, fmt.Sprintf("warning: Forward uses weights that Params leaves out, so they are neither trained nor saved: %s. "+
			"Add them to Params, and name in model.freeze those that must stay as they are", listNames(unlisted)))
	}
	return warnings, err
}

// checkBuffers refuses statistics that nothing would update, as the model would then predict with their first values.
func (l *lane) checkBuffers() error {
	var unlisted []string
	for _, used := range l.runner.Tape.Buffers() {
		isUsed := func(listed nn.Buffer) bool {
			return listed.Name == used.Name && sameEntries(listed.Tensor, used.Tensor)
		}
		if !slices.ContainsFunc(l.trainer.model.Buffers, isUsed) {
			unlisted = append(unlisted, used.Name)
		}
	}
	if len(unlisted) > 0 {
		return fmt.Errorf("the network's Forward uses running statistics that its Buffers leave out, so they would be neither updated nor saved: %s. "+
			"Add them to Buffers, as a Builder lists them", listNames(unlisted))
	}
	return nil
}

// sameEntries reports whether a listed weight, which may be none, is the tensor on the tape.
func sameEntries(listed, used tensor.Tensor) bool {
	return listed.Valid() && listed.Len() == used.Len() && (used.Len() == 0 || &listed.Bytes()[0] == &used.Bytes()[0])
}

// tryHighestIDs finds a table that is too short, which few rows would seldom show.
func (l *lane) tryHighestIDs(engine *tensor.Engine) error {
	for i, column := range l.trainer.blueprint.IDs {
		l.batch.IDs[i][0] = int32(column.Count - 1)
	}
	return l.runner.Forward(engine, &l.batch, model.Pass{})
}

func (l *lane) tryValidation(engine *tensor.Engine) error {
	score := forward.NewScore(l.trainer.model)
	err := l.score(engine, score)
	if err == nil {
		err = score.CheckTallies()
	}
	if err != nil {
		return fmt.Errorf("in validation: %w", err)
	}
	score.Figures() // only to meet a panic, as a figure that these few rows do not define may be sound on all
	return nil
}

func (l *lane) tryPrediction(engine *tensor.Engine) error {
	l.batch.Targets, l.batch.Labels, l.batch.Weights = nil, nil, nil
	err := l.runner.Forward(engine, &l.batch, model.Pass{})
	if err == nil {
		_, _, err = l.runner.Predict()
	}
	if err != nil {
		return fmt.Errorf("in prediction, which has no targets: %w", err)
	}
	return nil
}
