package corpus

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/compute/detmath"
	"github.com/lockstep/lockstep/internal/data/encode"
)

// windowStream keeps these random numbers apart from all others of the same seed.
const windowStream = 0x77696e646f77 // "window"

// Windows cuts tokens into rows of Context tokens, each with the token that follows it as its label.
type Windows struct {
	Tokens
	Context int
}

// Count returns how many consecutive windows predict every token after the first. The last may be short.
func (w Windows) Count() int64 {
	return (max(w.Len()-1, 0) + int64(w.Context) - 1) / int64(w.Context)
}

// Random overwrites b with some rows of a step's batch, at offsets that depend on the seed, the step and
// the row alone. There must be more tokens than Context.
func (w Windows) Random(b *encode.Batch, seed uint64, step int64, from, to int) error {
	source := detmath.NewSource(windowStream, seed, uint64(step))
	return w.gather(b, from, to, func(row int) int64 {
		offset, _ := bits.Mul64(source.At(uint64(row)), uint64(w.Len()-int64(w.Context)))
		return int64(offset)
	})
}

// Spread overwrites b with some rows of a sample of the consecutive windows, which is spread evenly
// over them. A sample of the size [Windows.Count] has them all.
func (w Windows) Spread(b *encode.Batch, sample, from, to int) error {
	return w.gather(b, from, to, func(row int) int64 {
		high, low := bits.Mul64(uint64(row), uint64(w.Count()))
		index, _ := bits.Div64(high, low, uint64(sample))
		return int64(index) * int64(w.Context)
	})
}

func (w Windows) gather(b *encode.Batch, from, to int, offsetOf func(row int) int64) error {
	b.ClearWindows()
	for row := from; row < to; row++ {
		tokens, err := w.Read(offsetOf(row), w.Context+1)
		if err != nil {
			return err
		}
		b.AddWindow(tokens, w.Context)
	}
	return nil
}
