package encode

import (
	"cmp"
	"strconv"

	"github.com/lockstep/lockstep/internal/data/cell"
)

// A Feature is one of a row's dense features.
type Feature struct {
	// Name is the column's, or as in "city=Oslo", "income:log", "joined:sin(week)" and "age:missing".
	// An array's features are "x0", "x1" and so on.
	Name string
	// feature·Scale + Center is in the file's units, or in seconds since 1970.
	// They are 0 and 1 for a feature that is not a cell's value.
	Center, Scale float64
}

var periodNames = map[float64]string{cell.Day: "day", cell.Week: "week", cell.Year: "year"}

// Features returns the [Encoder.Width] features, in order.
func (e *Encoder) Features() []Feature {
	features := make([]Feature, 0, e.width)
	if a := e.recipe.Array; a != nil {
		scale := 1.0
		if a.Bytes {
			scale = maxByte
		}
		for i := range a.Width {
			features = append(features, Feature{Name: "x" + strconv.Itoa(i), Scale: scale})
		}
	}
	for i := range e.columns {
		features = e.columns[i].appendFeatures(features)
	}
	return features
}

func (c *column) appendFeatures(features []Feature) []Feature {
	add := func(suffix string) { features = append(features, Feature{Name: c.Name + suffix, Scale: 1}) }
	switch c.Kind {
	case KindCategory:
		for _, category := range c.Categories {
			add("=" + category)
		}
	case KindNumber, KindDate:
		if features = append(features, Feature{c.Name, c.Center, c.Scale}); c.Compressed != nil {
			add(":log")
		}
		for _, period := range c.Periods {
			name := cmp.Or(periodNames[period], cell.Spell(period))
			add(":sin(" + name + ")")
			add(":cos(" + name + ")")
		}
	}
	if c.Flagged {
		add(":missing")
	}
	return features
}
