package nn

import (
	"cmp"
	"fmt"
	"math"

	"github.com/lockstep/lockstep/internal/compute/detmath"
	"github.com/lockstep/lockstep/internal/compute/vector"
	"github.com/lockstep/lockstep/tensor"
)

// AdamWConfig holds the settings of [NewAdamW]. Start from [DefaultAdamW].
type AdamWConfig struct {
	LR           float64
	Beta1, Beta2 float64 // below 1
	Eps          float64 // above 0
	WeightDecay  float64
}

// DefaultAdamW returns PyTorch's defaults: a rate of 1e-3, betas of 0.9 and
// 0.999, an Eps of 1e-8 and a weight decay of 0.01.
func DefaultAdamW() AdamWConfig {
	return AdamWConfig{LR: 1e-3, Beta1: 0.9, Beta2: 0.999, Eps: 1e-8, WeightDecay: 0.01}
}

// NewAdamW returns Adam with decoupled weight decay on contiguous float32 weights:
//
//	exp_avg    = Beta1·exp_avg + (1-Beta1)·grad
//	exp_avg_sq = Beta2·exp_avg_sq + (1-Beta2)·grad²
//	w = (1 - LR·WeightDecay)·w - LR·exp_avg/(1-Beta1^step) / (√(exp_avg_sq/(1-Beta2^step)) + Eps)
//
// All weights share the step, where PyTorch counts for each weight only the
// steps in which it had a gradient.
func NewAdamW(weights map[string]tensor.Tensor, config AdamWConfig) (*Optimizer, error) {
	const op = "AdamW"
	if err := cmp.Or(
		checkSetting(op, "LR", config.LR, unlimited),
		checkSetting(op, "Beta1", config.Beta1, 1),
		checkSetting(op, "Beta2", config.Beta2, 1),
		checkSetting(op, "Eps", config.Eps, unlimited),
		checkSetting(op, "WeightDecay", config.WeightDecay, unlimited),
	); err != nil {
		return nil, err
	}
	if float32(config.Eps) == 0 { // a gradient of 0 would give 0/0
		return nil, fmt.Errorf("nn: %s: Eps is %v, want a float32 above 0; start from DefaultAdamW", op, config.Eps)
	}
	return newOptimizer(op, &adamW{config: config}, config.LR, config.WeightDecay, weights, "exp_avg", "exp_avg_sq")
}

type adamW struct {
	config    AdamWConfig
	constants vector.AdamW
}

func (a *adamW) begin(step int64, lr, weightDecay, gradScale float64) {
	c := a.config
	a.constants = vector.AdamW{
		GradScale:     float32(gradScale),
		Decay:         float32(1 - float64(lr*weightDecay)),
		Beta1:         float32(c.Beta1),
		OneMinusBeta1: float32(1 - c.Beta1),
		Beta2:         float32(c.Beta2),
		OneMinusBeta2: float32(1 - c.Beta2),
		StepSize:      float32(lr / (1 - detmath.Pow(c.Beta1, float64(step)))),
		InvSqrtBias2:  float32(1 / math.Sqrt(1-detmath.Pow(c.Beta2, float64(step)))),
		Eps:           float32(c.Eps),
	}
}

func (a *adamW) update(w *trainedWeight, from int, grad []float32) {
	to := from + len(grad)
	a.constants.Update(w.data[from:to], w.moments[0][from:to], w.moments[1][from:to], grad)
}
