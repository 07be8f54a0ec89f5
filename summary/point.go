package summary

import "fmt"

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
	if err := checkNames(p.Tag, p.Collections); err != nil {
		return err
	}
	switch {
	case p.Step < 0:
		return fmt.Errorf("summary %s: step %d is negative", p.Tag, p.Step)
	case p.Value.Kind() == 0:
		return fmt.Errorf("summary %s: no value at step %d", p.Tag, p.Step)
	}
	return nil
}

func checkNames(tag string, collections []string) error {
	if err := checkTag(tag); err != nil {
		return err
	}
	if len(collections) > maxCollections {
		return fmt.Errorf("summary %s: %d collections, over the limit of %d", tag, len(collections), maxCollections)
	}
	for _, name := range collections {
		if checkTag(name) != nil {
			return fmt.Errorf("summary %s: collection %.40q is not named like a tag", tag, name)
		}
	}
	return nil
}
