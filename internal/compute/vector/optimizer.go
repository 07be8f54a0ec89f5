package vector

// AdamW holds the constants of one step of AdamW.
type AdamW struct {
	GradScale     float32
	Decay         float32 // 1 - lr*weight_decay
	Beta1         float32
	OneMinusBeta1 float32
	Beta2         float32
	OneMinusBeta2 float32
	StepSize      float32 // lr / (1 - beta1^step)
	InvSqrtBias2  float32 // 1 / sqrt(1 - beta2^step)
	Eps           float32
}

// Update moves the weights w and their moments m and v by one step. Moments that become subnormal are set to 0.
func (u AdamW) Update(w, m, v, grad []float32) {
	adamW(w, m, v, grad, u.GradScale, u.Beta1, u.OneMinusBeta1, u.Beta2, u.OneMinusBeta2, u.InvSqrtBias2, u.Eps, u.Decay, u.StepSize)
}

// SGD holds the constants of one step of stochastic gradient descent.
type SGD struct {
	GradScale   float32
	WeightDecay float32
	Momentum    float32
	LR          float32
}

// Update moves the weights w and their velocity, which is nil without momentum, by one step.
func (u SGD) Update(w, velocity, grad []float32) {
	if velocity == nil {
		sgd(w, grad, u.GradScale, u.WeightDecay, u.LR)
	} else {
		sgdMomentum(w, velocity, grad, u.GradScale, u.WeightDecay, u.Momentum, u.LR)
	}
}
