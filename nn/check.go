package nn

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/lockstep/lockstep/tensor"
)

// CheckGradients compares the backward pass of loss with central finite
// differences, and returns an error that names the first element to differ by
// more than 1% and the rounding noise of the loss.
//
// loss is called at least twice for every element of every parameter that is not frozen, so keep
// the model small and its loss near 1. It must give the same result each time.
// The parameters are changed meanwhile, and restored.
func CheckGradients(loss func(t *Tape) Value) error {
	engine, err := tensor.NewEngine(1)
	if err != nil {
		return err
	}
	defer engine.Close()
	tape, grads := NewTape(engine), Gradients{}
	if err := tape.Backward(loss(tape), grads); err != nil {
		return err
	}
	weights := map[string][]float32{}
	for name, id := range tape.params {
		if !tape.frozen[name] {
			weights[name] = tape.nodes[id].value.floats()
		}
	}
	for name, id := range tape.params {
		var sparse sparseGradient
		if err := sparse.take(name, tape.nodes[id].value.Tensor, grads); err != nil {
			return err
		}
		if sparse.count() > 0 {
			grads[name] = tape.nodes[id].value.Clone()
			clear(floats(grads[name]))
			sparse.addTo(floats(grads[name]))
		}
	}
	evaluate := func() float64 {
		engine.Reset()
		tape.Reset(engine)
		return loss(tape).Scalar()
	}
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		for i := range weights[name] {
			claimed := 0.0 // a parameter that got no gradient must have no effect
			if grad, ok := grads[name]; ok {
				claimed = float64(floats(grad)[i])
			}
			measured, agrees := measureSlope(&weights[name][i], claimed, evaluate)
			if tape.err != nil {
				return tape.err
			}
			if !agrees {
				return fmt.Errorf("nn: element %d of %q has gradient %.5g, but finite differences give %.5g", i, name, claimed, measured)
			}
		}
	}
	return nil
}

// measureSlope tries ever smaller steps, since a long one may cross a kink
// such as ReLU's, and a short one drowns in rounding.
func measureSlope(w *float32, claimed float64, evaluate func() float64) (measured float64, agrees bool) {
	const (
		tolerance = 0.01
		lossNoise = 0x1p-22 // a few float32 roundings
	)
	original := *w
	defer func() { *w = original }()
	for _, step := range [...]float32{0x1p-7, 0x1p-9, 0x1p-11} {
		step = float32(step * max(1, original, -original))
		above, below := original+step, original-step
		*w = above
		high := evaluate()
		*w = below
		low := evaluate()
		width := float64(above) - float64(below)
		measured = (high - low) / width
		noise := lossNoise * max(1, math.Abs(high)) / width
		if !math.IsInf(measured, 0) && math.Abs(measured-claimed) <= float64(tolerance*math.Abs(measured))+noise {
			return measured, true
		}
	}
	return measured, false
}
