package kernel

import "math"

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

// Update moves the weights w and their moments m and v by one step. Every
// operation rounds on its own, in the order written here.
func (u AdamW) Update(w, m, v, grad []float32) {
	m, v, grad = m[:len(w)], v[:len(w)], grad[:len(w)]
	n := active.vector.whole(len(w))
	if n > 0 {
		active.vector.adamW(u, &w[0], &m[0], &v[0], &grad[0], n)
	}
	for i := n; i < len(w); i++ {
		g := float32(grad[i] * u.GradScale)
		m[i] = flush(float32(u.Beta1*m[i]) + float32(u.OneMinusBeta1*g))
		v[i] = flush(float32(u.Beta2*v[i]) + float32(float32(u.OneMinusBeta2*g)*g))
		root := float32(math.Sqrt(float64(v[i]))) // rounding twice is harmless for a square root
		denominator := float32(root*u.InvSqrtBias2) + u.Eps
		w[i] = float32(w[i]*u.Decay) - float32(u.StepSize*m[i])/denominator
	}
}

// SGD holds the constants of one step of stochastic gradient descent.
type SGD struct {
	GradScale   float32
	WeightDecay float32
	Momentum    float32
	LR          float32
}

// Update moves the weights w and their velocity, which is nil without momentum,
// by one step. Every operation rounds on its own, in the order written here.
func (u SGD) Update(w, velocity, grad []float32) {
	grad = grad[:len(w)]
	if velocity != nil {
		velocity = velocity[:len(w)]
	}
	n := active.vector.whole(len(w))
	if n > 0 && velocity != nil {
		active.vector.sgdMomentum(u, &w[0], &velocity[0], &grad[0], n)
	} else if n > 0 {
		active.vector.sgd(u, &w[0], &grad[0], n)
	}
	for i := n; i < len(w); i++ {
		g := float32(grad[i]*u.GradScale) + float32(u.WeightDecay*w[i])
		if velocity != nil {
			g = flush(float32(u.Momentum*velocity[i]) + g)
			velocity[i] = g
		}
		w[i] -= float32(u.LR * g)
	}
}

// flush turns subnormals and -0 into +0. Moments decay into subnormals, on which
// many CPUs are slow.
func flush(x float32) float32 {
	if math.Float32bits(x)&exponentBits == 0 {
		return 0
	}
	return x
}
