package train

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/data/sample"
	"github.com/lockstep/lockstep/replica"
)

// A validationPlan says when a run validates, besides after its last step, and on how much.
type validationPlan struct {
	rows      int
	chunkRows int // of one pass
	// Validation is due at each multiple of every, and at the steps in also.
	every int64
	also  []int64
}

func (p validationPlan) due(step int64) bool {
	return step%p.every == 0 || slices.Contains(p.also, step)
}

// A text's validation takes a sample of its windows. One of them costs about a third of a window in training.
const (
	// Any run can afford this many batches, and this much work, in tokens times parameters.
	minValidationBatches = 4
	minValidationWork    = 1 << 34
	maxValidationTokens  = 1 << 19
	// A run of a fixed length validates on up to a tenth of the windows that it trains on, and on four tenths in all.
	validationShare = 10
	minValidations  = 4
	maxValidations  = 20
)

// planTextValidation suits the plan to the run's length only if that is fixed. A run that is
// made longer must write the same summaries as one that was long from the start.
func planTextValidation(windows, parameters int64, spec replica.Spec, s settings) validationPlan {
	batch, context := int64(s.Batch), int64(s.Model.Context)
	_, chunkRows := sample.Share(s.Batch, 0, spec.Replicas)
	plan := validationPlan{chunkRows: chunkRows, every: 500, also: []int64{10, 20, 50, 100, 200}}
	affordable := int64(0)
	if s.fixedLength() {
		affordable = min(spec.Steps, math.MaxInt32) * batch / validationShare
	}
	wanted := min(max(affordable, minValidationWork/max(parameters*context, 1)), maxValidationTokens/context)
	rows := min(windows, max(wanted, minValidationBatches*batch))
	if plan.rows = int(rows); s.fixedLength() {
		times := min(max(minValidations*affordable/max(rows, 1), minValidations), maxValidations)
		plan.every, plan.also = ceilDiv(spec.Steps, times), []int64{spec.Steps}
	}
	if s.ValidateEvery > 0 {
		plan.every, plan.also = s.ValidateEvery, nil
	}
	return plan
}
