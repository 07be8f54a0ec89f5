package summary

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"
)

// Combine turns all records of one step, in any order, into points sorted by tag.
// Two different summaries with one tag, say from Compute and from Apply, are an error.
func Combine(records []Record) ([]Point, error) {
	kept := make([]Record, 0, len(records))
	for _, record := range records {
		if record.Step != records[0].Step {
			return nil, fmt.Errorf("summary %s: step %d among records of step %d", record.Tag, record.Step, records[0].Step)
		}
		if record.Replica == 0 || record.rule != fromFirst {
			kept = append(kept, record)
		}
	}
	slices.SortFunc(kept, func(a, b Record) int {
		return cmp.Or(strings.Compare(a.Tag, b.Tag), cmp.Compare(a.Replica, b.Replica))
	})
	var points []Point
	for len(kept) > 0 {
		n := 1
		for ; n < len(kept) && kept[n].Tag == kept[0].Tag; n++ {
			if err := checkSameSummary(kept[n-1], kept[n]); err != nil {
				return nil, err
			}
		}
		point := kept[0].Point
		if kept[0].rule.reduces() {
			var err error
			if point.Value, err = reduce(kept[:n]); err != nil {
				return nil, fmt.Errorf("summary %s: %w", point.Tag, err)
			}
		}
		points, kept = append(points, point), kept[n:]
	}
	return points, nil
}

// checkSameSummary reports why two records with one tag are not two replicas' shares of one summary.
func checkSameSummary(a, b Record) error {
	switch {
	case !a.rule.reduces() || a.rule != b.rule || a.Replica == b.Replica ||
		a.Value.kind != b.Value.kind || !slices.Equal(a.Collections, b.Collections):
		return fmt.Errorf("two summaries have the tag %s at step %d: give one another name or scope", a.Tag, a.Step)
	case a.namesakes != b.namesakes:
		return fmt.Errorf("summary %s: replica %d has %d of this name and replica %d has %d, so they cannot be paired: give each its own name",
			a.Tag, a.Replica, a.namesakes, b.Replica, b.namesakes)
	}
	return nil
}

// reduce returns the sum or the mean of one summary's records, which are sorted by replica.
func reduce(records []Record) (Value, error) {
	divisor := 1.0
	if records[0].rule == meanOfAll {
		divisor = float64(len(records))
	}
	switch records[0].Value.kind {
	case KindHistogram:
		return alongTree(records, Value.histogram, histogram.merge).value(), nil
	case KindTensor:
		return reduceTensors(records, divisor)
	default:
		return ScalarValue(alongTree(records, Value.Scalar, func(a, b float64) float64 { return a + b }) / divisor), nil
	}
}

// alongTree adds records up as the replica tree does, leaving out the replicas that have none: two IDs
// meet at the highest bit in which they differ.
func alongTree[T any](records []Record, leaf func(Value) T, add func(a, b T) T) T {
	if len(records) == 1 {
		return leaf(records[0].Value)
	}
	bit := 1 << (bits.Len(uint(records[0].Replica^records[len(records)-1].Replica)) - 1)
	split := slices.IndexFunc(records, func(r Record) bool { return r.Replica&bit != 0 })
	return add(alongTree(records[:split], leaf, add), alongTree(records[split:], leaf, add))
}
