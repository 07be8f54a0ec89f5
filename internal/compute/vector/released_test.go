package vector

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/compute/detmath"
)

// This file states the released operations one number at a time. The loops must give their bits.

func dropNegligible(p float64) float64 { return choose(p < negligible, 0, p) }

var releasedCurves = map[string]struct {
	loop   func(y, slopes, x []float32)
	scalar func(x float64) (y, slope float64)
}{
	"Tanh": {Tanh, func(x float64) (y, slope float64) {
		y = detmath.Tanh(x)
		return y, 1 - float64(y*y)
	}},
	"Sigmoid": {Sigmoid, func(x float64) (y, slope float64) {
		y = detmath.Sigmoid(x)
		return y, dropNegligible(float64(y * (1 - y)))
	}},
	"GELU": {GELU, func(x float64) (y, slope float64) {
		const invSqrt2Pi = 1 / (math.Sqrt2 * math.SqrtPi)
		density := dropNegligible(float64(invSqrt2Pi * float64(detmath.Exp32(float32(-0.5*x*x)))))
		u, series := 1/(1+float64(0.2316419*math.Abs(x))), 0.0
		for _, coefficient := range [...]float64{1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.319381530} {
			series = float64((series + coefficient) * u)
		}
		phi := float64(density * series)
		phi = choose(x > 0, 1-phi, phi)
		return float64(x * phi), phi + float64(x*density)
	}},
	"Exp": {Exp, func(x float64) (y, slope float64) {
		y = float64(detmath.Exp32(float32(x)))
		return y, y
	}},
	"Log":  {Log, func(x float64) (y, slope float64) { return detmath.Log(x), 1 / x }},
	"Sqrt": {Sqrt, func(x float64) (y, slope float64) { return math.Sqrt(x), 0.5 / math.Sqrt(x) }},
}

var releasedLosses = map[string]struct {
	loop   func(terms []float64, slopes, outputs, targets []float32)
	scalar func(output, target float64) (loss, slope float64)
}{
	"SquaredError": {SquaredErrorTerms, func(output, target float64) (loss, slope float64) {
		miss := output - target
		return float64(miss * miss), miss + miss
	}},
	"AbsoluteError": {AbsoluteErrorTerms, func(output, target float64) (loss, slope float64) {
		miss := output - target
		return math.Abs(miss), choose(miss == 0 || math.IsNaN(miss), miss, math.Copysign(1, miss))
	}},
	"SigmoidCrossEntropy": {SigmoidCrossEntropyTerms, func(logit, target float64) (loss, slope float64) {
		loss = max(logit, 0) - float64(logit*target) + detmath.Log(1+detmath.Exp(-math.Abs(logit)))
		return loss, dropNegligible(detmath.Sigmoid(logit)) - target
	}},
}

// sweep checks every float32 whose bits are a multiple of stride, and the neighbours of each edge.
func sweep(t *testing.T, stride uint64) {
	var x []float32
	for _, edge := range edges {
		below, above := math.Nextafter32(edge, 0), math.Nextafter32(edge, infinity)
		x = append(x, below, edge, above, -below, -edge, -above)
	}
	for bits := uint64(0); bits < 1<<32; bits += stride {
		if x = append(x, math.Float32frombits(uint32(bits))); len(x) == 1<<14 || bits+stride >= 1<<32 {
			checkEntries(t, x)
			x = x[:0]
		}
	}
}

func checkEntries(t *testing.T, x []float32) {
	floats := func() []float32 { return make([]float32, len(x)) }
	y, slopes, wantY, wantSlopes, targets := floats(), floats(), floats(), floats(), floats()
	for name, curve := range releasedCurves {
		curve.loop(y, slopes, x)
		for i, v := range x {
			exact, slope := curve.scalar(float64(v))
			wantY[i], wantSlopes[i], targets[i] = float32(exact), float32(slope), float32(i%4)/3
		}
		requireSameBits(t, wantY, y, name, x[len(x)-1])
		requireSameBits(t, wantSlopes, slopes, name, x[len(x)-1])
	}
	terms, wantTerms := make([]float64, len(x)), make([]float64, len(x))
	for name, loss := range releasedLosses {
		loss.loop(terms, slopes, x, targets)
		for i, v := range x {
			term, slope := loss.scalar(float64(v), float64(targets[i]))
			wantTerms[i], wantSlopes[i] = term, float32(slope)
		}
		requireSameBits(t, wantTerms, terms, name, x[len(x)-1])
		requireSameBits(t, wantSlopes, slopes, name, x[len(x)-1])
	}
}

func TestEntrywiseLoopsKeepTheReleasedBits(t *testing.T) {
	eachPath(t, func(t *testing.T) { sweep(t, 100003) })
}

func scalarDot(a, b []float32) (sum float64) {
	for i, v := range a {
		sum += float64(float64(v) * float64(b[i]))
	}
	return sum
}

func scalarPowers(x, keep []float32) (powers []float32, largest float32, sum float64) {
	largest, powers = -infinity, make([]float32, len(x))
	for i, v := range x {
		largest = choose(keep[i] != 0, max(largest, v), largest)
	}
	for i, v := range x {
		powers[i] = choose(keep[i] != 0, detmath.Exp32(v-largest), 0)
		sum += float64(powers[i])
	}
	return powers, largest, sum
}

func TestRowLoopsKeepTheReleasedBits(t *testing.T) {
	const eps, rows = 1e-5, 71
	eachPath(t, func(t *testing.T) {
		for _, width := range []int{1, 3, 10, 67, 600} {
			rng, ones := rand.New(rand.NewPCG(2, uint64(width))), slices.Repeat([]float32{1}, width)
			floats := func() []float32 { return randomFloats(rng, rows*width, 2*width) }
			x, grad, keep, labels := floats(), floats(), floats(), scene{a: floats(), width: width}.labels()
			ReLU(keep, keep)
			softmax, masked, softmaxGrad, slopes, losses := floats(), floats(), floats(), floats(), floats()
			standard, factors, standardGrad := floats(), floats(), floats()
			Softmax(softmax, x, nil, width)
			Softmax(masked, x, keep, width)
			SoftmaxGrad(softmaxGrad, grad, softmax, width)
			CrossEntropy(losses, slopes, x, labels, width)
			Standardise(standard, factors, x, width, eps)
			StandardiseGrad(standardGrad, grad, standard, factors, width)

			for row := range rows {
				of := func(all []float32) []float32 { return all[row*width:][:width] }
				check := func(name string, got []float32, entry func(i int) float64) {
					want := make([]float32, len(got))
					for i := range want {
						want[i] = float32(entry(i))
					}
					requireSameBits(t, want, got, name, width, row)
				}
				powers, _, sum := scalarPowers(of(x), of(keep))
				probability := func(i int) float64 { return dropNegligible(float64(powers[i]) / sum) }
				share := func(i int) float64 { return choose(powers[i] == 0, 0, probability(i)) }
				check("masked Softmax", of(masked), share)
				powers, largest, sum := scalarPowers(of(x), ones)
				check("Softmax", of(softmax), share)
				mean := scalarDot(of(softmax), of(grad))
				check("SoftmaxGrad", of(softmaxGrad), func(i int) float64 { return float64(of(softmax)[i]) * (float64(of(grad)[i]) - mean) })
				check("slopes", of(slopes), func(i int) float64 { return probability(i) - choose(i == int(labels[row]), 1.0, 0) })
				check("loss", losses[row:row+1], func(int) float64 { return detmath.Log(sum) + (float64(largest) - float64(of(x)[labels[row]])) })

				mean, squares := scalarDot(of(x), ones)/float64(width), 0.0
				for _, v := range of(x) {
					squares += float64((float64(v) - mean) * (float64(v) - mean))
				}
				factor := 1 / math.Sqrt(squares/float64(width)+eps)
				check("Standardise", of(standard), func(i int) float64 { return (float64(of(x)[i]) - mean) * factor })
				mean, alongY := scalarDot(of(grad), ones)/float64(width), scalarDot(of(grad), of(standard))/float64(width)
				check("StandardiseGrad", of(standardGrad), func(i int) float64 {
					return (float64(of(grad)[i]) - mean - float64(float64(of(standard)[i])*alongY)) * float64(float32(factor))
				})
			}
		}
	})
}
