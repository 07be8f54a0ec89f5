package nn

import (
	"fmt"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/lockstep/lockstep/internal/compute/detmath"
	"github.com/lockstep/lockstep/internal/weightless"
)

const (
	// normalStream keeps a weight's normal values apart from its uniform ones.
	normalStream = 1
	// maxStd keeps the widest draw, which is under 10 deviations, a finite float32.
	maxStd = 1e37
)

// InitNormal overwrites the weight with values from a normal distribution of
// mean 0 and standard deviation std, as GPT-2 does with 0.02. The values depend
// only on std, the seed and the weight's name. A std of 0 gives zeros.
func (p Param) InitNormal(std float64, seed uint64) error {
	const op = "InitNormal"
	if err := checkWeight(p.Name, p.Tensor); err != nil {
		return fmt.Errorf("nn: %s: %w", op, err)
	}
	if err := checkSetting(op, fmt.Sprintf("the standard deviation of %q", p.Name), std, maxStd); err != nil {
		return err
	}
	if weightless.IsBlank(p.Tensor) {
		return nil
	}
	data := floats(p.Tensor)
	if std == 0 {
		clear(data) // a product would give some -0
		return nil
	}
	source := detmath.NewSource(weightless.JobSeed(seed), xxhash.Sum64String(p.Name), normalStream)
	for i := 0; i < len(data); i += 2 {
		x, y := normalPair(source, uint64(i/2))
		if data[i] = float32(x * std); i+1 < len(data) {
			data[i+1] = float32(y * std)
		}
	}
	return nil
}

// normalPair is the polar form of Box and Muller's method, which needs no sine
// or cosine. Each pair has its own places in the stream, so pairs can be drawn in any order.
func normalPair(source *detmath.Source, pair uint64) (x, y float64) {
	const nextTry = 1 << 48
	coordinate := func(bits uint64) float64 { return float64((float64(int32(bits)) + 0.5) * 0x1p-31) } // never 0
	for at := pair; ; at += nextTry {
		bits := source.At(at)
		x, y = coordinate(bits), coordinate(bits>>32)
		if square := float64(x*x) + float64(y*y); square < 1 {
			factor := math.Sqrt(-2 * detmath.Log(square) / square)
			return x * factor, y * factor
		}
	}
}
