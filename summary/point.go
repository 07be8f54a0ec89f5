package summary

import (
	"fmt"
	"slices"
	"strings"
)

// maxCollections bounds what decoding a record allocates. A summary is seldom in more than two.
const maxCollections = 64

// Point is the value of one tag at one step.
type Point struct {
	Tag         string
	Step        int64
	Collections []string
	Value       Value
}

// Validate reports why p cannot be stored. Points from a [Recorder] are always valid.
func (p Point) Validate() error {
	if err := checkTag(p.Tag); err != nil {
		return err
	}
	switch {
	case p.Step < 0:
		return fmt.Errorf("summary %s: step %d is negative", p.Tag, p.Step)
	case p.Value.Kind() == 0:
		return fmt.Errorf("summary %s: no value at step %d", p.Tag, p.Step)
	case len(p.Collections) > maxCollections:
		return fmt.Errorf("summary %s: %d collections, over the limit of %d", p.Tag, len(p.Collections), maxCollections)
	}
	for _, name := range p.Collections {
		if checkTag(name) != nil {
			return fmt.Errorf("summary %s: collection %.40q is not named like a tag", p.Tag, name)
		}
	}
	return nil
}

// Combine turns all records of one step, in any order, into points sorted by tag.
// Two summaries with one tag, say from Compute and from Apply, are an error.
func Combine(records []Record) ([]Point, error) {
	var points []Point
	for _, record := range records {
		if record.Step != records[0].Step {
			return nil, fmt.Errorf("summary %s: step %d among records of step %d", record.Tag, record.Step, records[0].Step)
		}
		if record.Replica == 0 {
			points = append(points, record.Point)
		}
	}
	slices.SortFunc(points, func(a, b Point) int { return strings.Compare(a.Tag, b.Tag) })
	for i := 1; i < len(points); i++ {
		if p := points[i]; p.Tag == points[i-1].Tag {
			return nil, fmt.Errorf("two summaries have the tag %s at step %d: give one another name or scope", p.Tag, p.Step)
		}
	}
	return points, nil
}
