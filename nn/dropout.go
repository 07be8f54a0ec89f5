package nn

import (
	"errors"
	"fmt"
	"math/rand/v2"
)

// Dropout zeroes each entry of x with probability rate, which is below 1, and
// divides the others by 1-rate. It takes one number from source for every two
// entries: in a cluster, pass the Context's Rand. A rate of 0, as for
// evaluation, returns x and needs no source.
func (t *Tape) Dropout(x Value, rate float64, source rand.Source) Value {
	const op = "Dropout"
	switch {
	case !t.ready(op, x):
		return Value{}
	case !(0 <= rate && rate < 1):
		return t.fail(op, fmt.Errorf("the rate is %v, want at least 0 and below 1", rate))
	case rate == 0:
		return x
	case source == nil:
		return t.fail(op, errors.New("the source is nil"))
	}
	n := node{value: t.emptyLike(op, x.Tensor()), inputs: t.keep(x), backward: slopesBackward}
	if n.saved[0] = t.emptyLike(op, x.Tensor()); t.err != nil {
		return Value{}
	}
	y, slopes := floats(n.value), floats(n.saved[0])
	threshold, factors := uint64(rate*(1<<32)), [2]float32{float32(1 / (1 - rate)), 0}
	var bits uint64
	for i, v := range floats(x.Tensor()) {
		if bits >>= 32; i%2 == 0 {
			bits = source.Uint64()
		}
		dropped := (uint64(uint32(bits)) - threshold) >> 63 // a branch could not be predicted
		y[i], slopes[i] = v*factors[dropped], factors[dropped]
	}
	return t.record(n)
}
