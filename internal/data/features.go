package data

import (
	"cmp"
	"strconv"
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

var periodNames = map[float64]string{day: "day", week: "week", year: "year"}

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
	for i := range e.recipe.Columns {
		features = e.recipe.Columns[i].appendFeatures(features)
	}
	return features
}

func (c *column) appendFeatures(features []Feature) []Feature {
	add := func(suffix string) { features = append(features, Feature{Name: c.Name + suffix, Scale: 1}) }
	switch c.Kind {
	case kindCategory:
		for _, category := range c.Categories {
			add("=" + category)
		}
	case kindNumber, kindDate:
		if features = append(features, Feature{c.Name, c.Center, c.Scale}); c.Compressed != nil {
			add(":log")
		}
		for _, period := range c.Periods {
			name := cmp.Or(periodNames[period], spell(period))
			add(":sin(" + name + ")")
			add(":cos(" + name + ")")
		}
	}
	if c.Flagged {
		add(":missing")
	}
	return features
}
