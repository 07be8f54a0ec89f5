package nn

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/lockstep/lockstep/tensor"
)

// Dropout zeroes each entry of x with probability rate, which is below 1, and
// divides the others by 1-rate. It takes one number from source for every two
// entries: in a cluster, pass the Context's Rand. A rate of 0, as for
// evaluation, returns x and needs no source.
func (t *Tape) Dropout(x Value, rate float64, source rand.Source) Value {
	switch {
	case !t.begin("Dropout", x):
		return Value{}
	case !(0 <= rate && rate < 1):
		return t.fail(fmt.Errorf("the rate is %v, want at least 0 and below 1", rate))
	case rate == 0:
		return x
	case source == nil:
		return t.fail(errors.New("the source is nil"))
	}
	slopes := t.emptyLike(x.view())
	threshold, factors := uint64(rate*(1<<32)), [2]float32{float32(1 / (1 - rate)), 0}
	// A branch could not be predicted.
	factorFor := func(bits uint32) float32 { return factors[(uint64(bits)-threshold)>>63] }
	for rest := slopes.floats(); len(rest) > 0; rest = rest[min(2, len(rest)):] {
		bits := source.Uint64()
		if rest[0] = factorFor(uint32(bits)); len(rest) > 1 {
			rest[1] = factorFor(uint32(bits >> 32))
		}
	}
	return t.recordSlopes(t.combine(tensor.MultiplyInto, t.emptyLike(slopes), x.view(), slopes), slopes)
}
