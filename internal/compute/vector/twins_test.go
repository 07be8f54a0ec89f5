package vector

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A scene has four arrays of whole rows, with gaps between them that no loop may touch.
type scene struct {
	a, b, c, d []float32
	terms      []float64
	width      int
}

func (s scene) rows() int { return len(s.a) / s.width }

func (s scene) labels() (labels []int32) {
	for row := range s.rows() {
		labels = append(labels, int32(row*7%s.width))
	}
	return labels
}

var everyLoop = map[string]func(s scene){
	"Add":                      func(s scene) { Add(s.a, s.a, s.b) },
	"Subtract":                 func(s scene) { Subtract(s.a, s.b, s.a) },
	"Multiply":                 func(s scene) { Multiply(s.a, s.b, s.c) },
	"Divide":                   func(s scene) { Divide(s.a, s.b, s.c) },
	"Scale":                    func(s scene) { Scale(s.a, s.b, -0.3) },
	"ReLU":                     func(s scene) { ReLU(s.a, s.b) },
	"ReLUGrad":                 func(s scene) { ReLUGrad(s.a, s.b, s.c) },
	"AdamW":                    func(s scene) { AdamW{0.3, 0.999, 0.9, 0.1, 0.999, 0.001, 0.01, 3.1, 1e-8}.Update(s.a, s.b, s.c, s.d) },
	"SGD":                      func(s scene) { SGD{0.3, 0.01, 0.9, 0.1}.Update(s.a, nil, s.b) },
	"SGD with momentum":        func(s scene) { SGD{0.3, 0.01, 0.9, 0.1}.Update(s.a, s.b, s.c) },
	"Tanh":                     func(s scene) { Tanh(s.a, s.b, s.c) },
	"Sigmoid":                  func(s scene) { Sigmoid(s.a, s.b, s.a) },
	"GELU":                     func(s scene) { GELU(s.a, s.a, s.c) },
	"Exp":                      func(s scene) { Exp(s.a, s.b, s.c) },
	"Log":                      func(s scene) { Log(s.a, s.b, s.c) },
	"Sqrt":                     func(s scene) { Sqrt(s.a, s.b, s.c) },
	"SquaredErrorTerms":        func(s scene) { SquaredErrorTerms(s.terms, s.a, s.b, s.c) },
	"AbsoluteErrorTerms":       func(s scene) { AbsoluteErrorTerms(s.terms, s.a, s.b, s.c) },
	"SigmoidCrossEntropyTerms": func(s scene) { SigmoidCrossEntropyTerms(s.terms, s.a, s.b, s.c) },
	"AddWidened":               func(s scene) { AddWidened(s.terms, s.a); AddWidened(s.terms, s.b) },
	"Softmax":                  func(s scene) { Softmax(s.a, s.b, nil, s.width) },
	"masked Softmax":           func(s scene) { ReLU(s.c, s.c); Softmax(s.a, s.b, s.c, s.width) },
	"SoftmaxGrad":              func(s scene) { SoftmaxGrad(s.a, s.a, s.b, s.width) },
	"CrossEntropy":             func(s scene) { CrossEntropy(s.a, s.b, s.c, s.labels(), s.width) },
	"Standardise":              func(s scene) { Standardise(s.a, s.b, s.c, s.width, 1e-5) },
	"StandardiseGrad":          func(s scene) { StandardiseGrad(s.a, s.a, s.b, s.c, s.width) },
	"SiLU":                     func(s scene) { SiLU(s.a, s.b); SiLUGrad(s.c, s.d, s.b) },
	"GELUTanh":                 func(s scene) { GELUTanh(s.a, s.b); GELUTanhGrad(s.c, s.d, s.b) },
	"Softplus":                 func(s scene) { Softplus(s.a, s.b); SoftplusGrad(s.c, s.d, s.b) },
	"LogSigmoid":               func(s scene) { LogSigmoid(s.a, s.b); LogSigmoidGrad(s.c, s.d, s.b) },
	"SquaredErrors":            func(s scene) { SquaredErrors(s.a, s.b, s.c, s.d) },
	"AbsoluteErrors":           func(s scene) { AbsoluteErrors(s.a, s.b, s.c, s.d) },
	"SigmoidCrossEntropies":    func(s scene) { SigmoidCrossEntropies(s.a, s.b, s.c, s.d) },
	"distancesFromUnit":        func(s scene) { distancesFromUnit(s.a, s.b, s.width) },
	"LogSoftmax":               func(s scene) { LogSoftmax(s.a, s.b, s.width); LogSoftmaxGrad(s.c, s.c, s.a, s.width) },
	"ScaledProbabilities": func(s scene) {
		LogSumExp(s.a, s.b, s.c, s.width)
		ScaledProbabilities(s.c, s.c, s.a, s.b, s.d, s.width)
	},
	"RMSNorm":     func(s scene) { RMSNorm(s.a, s.b, s.c, s.d[:s.width], 1e-6) },
	"RMSNormGrad": func(s scene) { RMSNormGrad(s.a, s.b, s.a, s.c, s.d, s.d[:s.width]) },
	"SwiGLU":      func(s scene) { SwiGLU(s.a, s.b, s.c, s.rows(), s.width-s.width/4, s.width) },
	"SwiGLUGrad":  func(s scene) { SwiGLUGrad(s.a, s.b, s.c, s.d, s.a, s.rows(), s.width/2, s.width) },
	"Rotate":      func(s scene) { Rotate(s.a, s.b, s.a, s.b, s.c, s.d, s.rows(), s.width-1, s.width, s.width) },
	"CopyRows":    func(s scene) { CopyRows(s.a, s.b, s.rows(), s.width/2, s.width, s.width-1) },
	"ScaleRows":   func(s scene) { ScaleRows(s.a, s.b, s.c, s.rows(), s.width-1, s.width-1, s.width) },
	"MaskScores":  func(s scene) { MaskScores(s.a, s.b, s.c, s.width) },
	"ScorePowers": func(s scene) { ColumnMaxima(s.b, s.a, s.width); ScorePowers(s.a, s.c, s.b, 0.3, s.width) },
	"ScoreGrads":  func(s scene) { ScoreGrads(s.a, s.b, s.c, s.c, s.d, 0.3, s.width) },
	"RowDots":     func(s scene) { RowDots(s.a, s.b, s.c, s.width) },
	"WinogradInput": func(s scene) {
		WinogradInput(s.d, s.c, s.b, s.a, s.a, s.b, s.c, s.d, s.rows(), s.width-s.width/4, s.width, s.width)
	},
	"WinogradInputGrad": func(s scene) {
		if s.rows() > 1 { // whose outputs overlap
			WinogradInputGrad(s.a, s.b, s.a[s.width:], s.b[s.width:], s.c, s.d, s.d[1:], s.c[1:], s.rows()-1, s.width, s.width, s.width-1)
		}
	},
	"WinogradOutput": func(s scene) { WinogradOutput(s.a, s.b, s.a, s.b, s.c, s.d, s.rows(), s.width-1, s.width, s.width) },
	"WinogradFinish": func(s scene) {
		WinogradFinish(s.a, s.b, s.a, s.b, s.c, s.d, s.c, 0, s.rows(), s.width, s.width, s.width)
	},
	"WinogradOutputGrad": func(s scene) { WinogradOutputGrad(s.a, s.b, s.c, s.d, s.b, s.c, s.rows(), s.width, s.width, s.width) },
	"PoolMax":            func(s scene) { PoolMax(s.a, s.b, s.c, 3, s.rows(), s.width-1, s.width) },
	"PoolMaxGrad": func(s scene) {
		ReLU(s.c, s.c)
		PoolMaxGrad(s.a, s.b, s.c, 0, s.rows(), s.width-1, s.width)
	},
	"PoolMaxOfFour": func(s scene) { PoolMaxOfFour(s.a, s.b, s.a, s.b, s.c, s.d, s.rows(), s.width, s.width) },
	"PoolMaxOfFourGrad": func(s scene) {
		PoolMaxOfFour(s.a, s.b, s.a, s.b, s.c, s.d, s.rows(), s.width, s.width)
		PoolMaxOfFourGrad(s.a, s.b, s.c, s.d, s.c, s.b, s.rows(), s.width, s.width)
	},
	"AddRows":       func(s scene) { AddRows(s.a, s.b, s.rows(), s.width/2, s.width, s.width-1) },
	"ColumnSums":    func(s scene) { ColumnSums(s.a, s.b, s.width); ColumnSquares(s.c, s.b, s.d, s.width) },
	"BatchNorm":     func(s scene) { BatchNorm(s.a, s.a, s.b, s.c, s.d, -1, s.width) },
	"BatchNormAdd":  func(s scene) { BatchNormAdd(s.a, s.b, s.b, s.c, s.d, s.a, s.width) },
	"BatchNormSums": func(s scene) { BatchNormSums(s.a, s.b, s.c, s.d, s.c, s.width) },
	"BatchNormGrad": func(s scene) { BatchNormGrad(s.a, s.a, s.b, s.c, s.d, s.b, s.c, s.width) },
}

func TestEveryLoopMatchesItsGoTwinAndStaysInBounds(t *testing.T) {
	const gap = 17
	widths := []int{1, 2, 3, 4, 5, 7, 8, 9, 13, 15, 16, 17, 22, 31, 33, 40, 63, 64, 65, 91, 128, 700}
	eachPath(t, func(t *testing.T) {
		tested := active
		for name, loop := range everyLoop {
			for i, width := range widths {
				n, oneIn := width*[]int{1, 5, 3}[i%3], []int{2, 4 * width}[i%2]
				on := func(set instructionSet) ([]float32, []float64) {
					active = set
					x, terms := randomFloats(rand.New(rand.NewPCG(4, uint64(n))), 4*(n+gap)+gap, oneIn), make([]float64, n+2*gap)
					part := func(i int) []float32 { return x[gap+i*(n+gap):][:n] }
					loop(scene{part(0), part(1), part(2), part(3), terms[gap:][:n], width})
					return x, terms
				}
				want, wantTerms := on(onGo)
				got, gotTerms := on(tested)
				requireSameBits(t, want, got, name, width)
				requireSameBits(t, wantTerms, gotTerms, name, width)
			}
		}
	})
}

func TestAShortOperandPanicsBeforeAnythingIsWritten(t *testing.T) {
	eachPath(t, func(t *testing.T) {
		dst, ones := make([]float32, 8), slices.Repeat([]float32{1}, 8)
		assert.Panics(t, func() { Add(dst, ones, ones[:7]) })
		assert.Panics(t, func() { CopyRows(dst, ones[:7], 2, 3, 3, 5) })
		assert.Panics(t, func() { rowSums(dst[:3], ones, 2) })
		assert.Panics(t, func() { rmsNorm(dst, ones, ones, ones[:3], 4) })
		assert.Equal(t, make([]float32, 8), dst)
	})
}

func TestASumKeepsSixteenPartialsAndHalvesThem(t *testing.T) {
	eachPath(t, func(t *testing.T) {
		for width := 1; width < 150; width++ {
			x := randomFloats(rand.New(rand.NewPCG(1, uint64(width))), width, math.MaxInt32)
			var p [16]float32
			for i, v := range x {
				p[i%16] += v
			}
			quarter := func(i int) float32 { return (p[i] + p[i+8]) + (p[i+4] + p[i+12]) }
			got := []float32{0}
			rowSums(got, x, width)
			require.Equal(t, (quarter(0)+quarter(2))+(quarter(1)+quarter(3)), got[0], "width %d", width)
		}
	})
}

func TestUpdatesFollowTheirFormulasAndFlushSubnormals(t *testing.T) {
	eachPath(t, func(t *testing.T) {
		w, m, v := []float32{8, 1}, []float32{2, 1e-38}, []float32{16, 1e-38}
		AdamW{0.5, 0.5, 0.5, 0.5, 0.75, 0.25, 2, 0.5, 1}.Update(w, m, v, []float32{8, 0})
		require.Equal(t, [][]float32{{2, 0.5}, {3, 0}, {16, 0}}, [][]float32{w, m, v})

		w, m = []float32{8, 0}, []float32{2, 1e-38}
		SGD{0.5, 0.25, 0.5, 2}.Update(w, m, []float32{8, 0})
		require.Equal(t, [][]float32{{-6, 0}, {7, 0}}, [][]float32{w, m})
	})
}
