package bits_test

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lockstep/lockstep/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A spread turns random bits into an input. Each is exact, so that the inputs are the same on every CPU.
type spread func(bits uint64) float32

// usual is uniform from -4 to 4.
func usual(bits uint64) float32 { return float32(int32(bits>>40)-1<<23) / (1 << 21) }

// wide has magnitudes from 2^-24 to 2^8, where an activation's formula changes or saturates.
func wide(bits uint64) float32 {
	return math.Float32frombits(uint32(bits)&0x807fffff | uint32(103+bits>>59)<<23)
}

var edges = []float32{
	0, float32(math.Copysign(0, -1)), 1, -1, 0.5, -0.625, 9, -17, 87.3, -87.4, 88.72, 88.73, -103.9, -104, 710, -746, 1e19, -1e19,
	math.SmallestNonzeroFloat32, -1e-40, 0x1p-126, math.MaxFloat32, -math.MaxFloat32,
	float32(math.Inf(1)), float32(math.Inf(-1)), float32(math.NaN()),
}

// extreme has zeros, subnormals, infinities, NaN and the ends of exp's range in every other place, and any float between.
func extreme(bits uint64) float32 {
	if bits>>63 == 0 {
		return edges[bits%uint64(len(edges))]
	}
	return math.Float32frombits(uint32(bits))
}

func draw(s spread, seed uint64, count int) []float32 {
	source, values := rand.NewPCG(seed, 0), make([]float32, count)
	for i := range values {
		values[i] = s(source.Uint64())
	}
	return values
}

func random(s spread, seed uint64, dims ...int) tensor.Tensor {
	count := 1
	for _, dim := range dims {
		count *= dim
	}
	return must(tensor.FromSlice(draw(s, seed, count), dims...))
}

// indices returns count numbers below limit.
func indices(seed uint64, count, limit int) []int32 {
	source, values := rand.NewPCG(seed, 0), make([]int32, count)
	for i := range values {
		values[i] = int32(source.Uint64() % uint64(limit))
	}
	return values
}

// checksum covers the tensors' names, shapes and bytes, but not the payload of a NaN, which is outside the promise.
func checksum(tensors map[string]tensor.Tensor) string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		t := tensors[name].Clone()
		data := t.Bytes()
		for i := 0; t.DType() == tensor.Float32 && i < len(data); i += 4 {
			if binary.LittleEndian.Uint32(data[i:])&^(1<<31) > 0x7f800000 {
				binary.LittleEndian.PutUint32(data[i:], 0x7fc00000)
			}
		}
		wide, _ := tensor.Data[float64](t)
		for i, v := range wide {
			if math.IsNaN(v) {
				wide[i] = math.NaN()
			}
		}
		hash.Write(fmt.Appendf(nil, "%s %v %v %x\n", name, t.DType(), t.Dims(), sha256.Sum256(data)))
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}
