package nn

import (
	"cmp"

	"github.com/lockstep/lockstep/internal/compute/vector"
	"github.com/lockstep/lockstep/tensor"
)

// SGDConfig holds the settings of [NewSGD].
type SGDConfig struct {
	LR          float64
	Momentum    float64 // below 1; at 0 the optimiser keeps no moments
	WeightDecay float64
}

// NewSGD returns stochastic gradient descent on contiguous float32 weights:
//
//	momentum_buffer = Momentum·momentum_buffer + grad + WeightDecay·w
//	w -= LR·momentum_buffer
func NewSGD(weights map[string]tensor.Tensor, config SGDConfig) (*Optimizer, error) {
	const op = "SGD"
	if err := cmp.Or(
		checkSetting(op, "LR", config.LR, unlimited),
		checkSetting(op, "Momentum", config.Momentum, 1),
		checkSetting(op, "WeightDecay", config.WeightDecay, unlimited),
	); err != nil {
		return nil, err
	}
	if config.Momentum == 0 {
		return newOptimizer(op, &sgd{config: config}, config.LR, config.WeightDecay, weights)
	}
	return newOptimizer(op, &sgd{config: config}, config.LR, config.WeightDecay, weights, "momentum_buffer")
}

type sgd struct {
	config    SGDConfig
	constants vector.SGD
}

func (s *sgd) begin(_ int64, lr, weightDecay, gradScale float64) {
	s.constants = vector.SGD{
		GradScale:   float32(gradScale),
		WeightDecay: float32(weightDecay),
		Momentum:    float32(s.config.Momentum),
		LR:          float32(lr),
	}
}

func (s *sgd) update(w *trainedWeight, from int, grad []float32) {
	to := from + len(grad)
	var velocity []float32
	if len(w.moments) > 0 {
		velocity = w.moments[0][from:to]
	}
	s.constants.Update(w.data[from:to], velocity, grad)
}
