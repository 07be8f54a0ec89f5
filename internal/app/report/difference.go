package report

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

const absent = "none"

// A Difference is the first place where two accounts of a run part.
type Difference struct {
	Step int64
	// What names a tag, a tensor or a metric.
	What string
	// A and B say what each has there.
	A, B string
}

// Sentence tells of d, given what to call the two sides.
func (d Difference) Sentence(a, b string) string {
	return fmt.Sprintf("at step %d, %s: %s %s, %s %s", d.Step, d.What, d.A, a, d.B, b)
}

// firstUnequal returns the first name, in sorted order, that one side lacks or for which they are not the same.
func firstUnequal[T any](a, b map[string]T, same func(T, T) bool) (first string, found bool) {
	for _, side := range []map[string]T{a, b} {
		for name := range side {
			x, inA := a[name]
			y, inB := b[name]
			if (!found || name < first) && (!inA || !inB || !same(x, y)) {
				first, found = name, true
			}
		}
	}
	return first, found
}

// DifferentPoints compares the promised points of one step bit for bit. It returns nil if they are the same.
func DifferentPoints(step int64, a, b []summary.Point) *Difference {
	byTag := func(points []summary.Point) map[string]summary.Value {
		values := make(map[string]summary.Value, len(points))
		for _, point := range points {
			if protocol.IsReproducible(point.Tag) {
				values[point.Tag] = point.Value
			}
		}
		return values
	}
	return differentValues(step, "tag ", byTag(a), byTag(b))
}

// DifferentMetrics is [DifferentPoints] for the metrics of two results.
func DifferentMetrics(step int64, a, b map[string]float64) *Difference {
	byTag := func(metrics map[string]float64) map[string]summary.Value {
		values := map[string]summary.Value{}
		for tag, v := range metrics {
			if protocol.IsReproducible(tag) {
				values[tag] = summary.ScalarValue(v)
			}
		}
		return values
	}
	return differentValues(step, "metric ", byTag(a), byTag(b))
}

func differentValues(step int64, noun string, a, b map[string]summary.Value) *Difference {
	tag, found := firstUnequal(a, b, func(x, y summary.Value) bool {
		left, errLeft := x.MarshalBinary()
		right, errRight := y.MarshalBinary()
		return errLeft == nil && errRight == nil && bytes.Equal(left, right)
	})
	if !found {
		return nil
	}
	show := func(side map[string]summary.Value) string {
		if v, ok := side[tag]; ok {
			return shorten(forPeople(v))
		}
		return absent
	}
	d := &Difference{step, noun + tag, show(a), show(b)}
	if d.A == d.B {
		d.B = "another that begins alike"
	}
	return d
}

// DifferentState compares two states after a step bit for bit. It returns nil if they are the same.
func DifferentState(step int64, a, b map[string]tensor.Tensor) *Difference {
	alike := func(x, y tensor.Tensor) bool { return x.DType() == y.DType() && x.SameDims(y) }
	name, found := firstUnequal(a, b, func(x, y tensor.Tensor) bool { return alike(x, y) && bytes.Equal(x.Bytes(), y.Bytes()) })
	if !found {
		return nil
	}
	x, y := a[name], b[name]
	d := &Difference{Step: step, What: "tensor " + name}
	show := func(t tensor.Tensor) string {
		if !t.Valid() {
			return absent
		}
		return fmt.Sprint(t.DType(), " ", t.Dims())
	}
	if x.Valid() && y.Valid() && alike(x, y) {
		at, size := 0, x.DType().Size()
		for left, right := x.Bytes(), y.Bytes(); left[at] == right[at]; {
			at++
		}
		at /= size
		d.What += fmt.Sprint(", element ", at)
		show = func(t tensor.Tensor) string {
			element, _ := tensor.FromBytes(t.DType(), t.Bytes()[at*size:][:size]) // it is one whole element
			list := appendElements(nil, element)
			return string(list[1 : len(list)-1])
		}
	}
	d.A, d.B = show(x), show(y)
	return d
}

// keysOfAll returns the keys that any of the maps has, sorted.
func keysOfAll[T any](all []map[string]T) []string {
	union := map[string]T{}
	for _, m := range all {
		maps.Copy(union, m)
	}
	return slices.Sorted(maps.Keys(union))
}
