package train

import (
	"math"

	"github.com/lockstep/lockstep/internal/compute/detmath"
)

const (
	scheduleConstant = "constant"
	scheduleCosine   = "cosine"
	scheduleStep     = "step"
)

// rateAt returns the learning rate at a step, from 1, of a run of that length.
// After the warm-up, the schedules are PyTorch's CosineAnnealingLR and StepLR.
func (o optimizerKeys) rateAt(step, length int64) float64 {
	warmup := int64(o.Warmup)
	done := step - warmup - 1
	switch {
	case step <= warmup:
		return o.LR * (float64(step) / float64(warmup))
	case o.Schedule == scheduleCosine:
		return o.LR * (1 + detmath.Cos(math.Pi*float64(done)/float64(length-warmup))) / 2
	case o.Schedule == scheduleStep:
		return o.LR * detmath.Pow(o.Gamma, float64(done/int64(o.StepSize)))
	}
	return o.LR
}
