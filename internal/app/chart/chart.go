// Package chart draws scalars against steps, as text or as an image. It is apart from
// package report because its fonts weigh megabytes.
package chart

import (
	"fmt"
	"math"

	"github.com/lockstep/lockstep/internal/app/report"
)

// keptSamples is two for each pixel of an image's width.
const keptSamples = 2400

// A Chart is one tag, with a line for each run that has it.
type Chart struct {
	Title string
	Log   bool
	lines []*Line
}

// A Line is one series of a Chart. Its memory does not grow with its length.
type Line struct {
	name  string
	style int
	log   bool
	kept  *report.Thinner

	notFinite, notPositive tally
}

type tally struct{ count, firstStep int64 }

func (t *tally) add(step int64) {
	if t.count++; t.count == 1 {
		t.firstStep = step
	}
}

// AddLine starts a line. Lines of one style, which counts from 0, look alike in every chart.
func (c *Chart) AddLine(name string, style int) *Line {
	l := &Line{name: name, style: style, log: c.Log, kept: report.NewThinner(keptSamples)}
	c.lines = append(c.lines, l)
	return l
}

// Add takes the next point. One that cannot be drawn leaves a gap, and is counted in a note.
func (l *Line) Add(step int64, value float64) {
	switch {
	case math.IsNaN(value) || math.IsInf(value, 0):
		l.notFinite.add(step)
		value = math.NaN()
	case l.log && value <= 0:
		l.notPositive.add(step)
		value = math.NaN()
	}
	l.kept.Add(step, value)
}

// notes says what the line leaves out.
func (l *Line) notes() string {
	var notes string
	if t := l.notFinite; t.count > 0 {
		notes += fmt.Sprintf("; %d not finite, first at step %d", t.count, t.firstStep)
	}
	if t := l.notPositive; t.count > 0 {
		notes += fmt.Sprintf("; %d not above zero, first at step %d", t.count, t.firstStep)
	}
	return notes
}

// A point is a place in a chart, from 0 to 1 each way, so that no drawing code meets an extreme number.
type point struct{ x, y float64 }

// strokes returns the unbroken parts of the line.
func (l *Line) strokes(x, y axis) [][]point {
	var strokes [][]point
	broken := true
	for _, s := range l.kept.Samples() {
		if math.IsNaN(s.Value) {
			broken = true
			continue
		}
		if broken {
			strokes, broken = append(strokes, nil), false
		}
		last := &strokes[len(strokes)-1]
		*last = append(*last, point{x.place(float64(s.Step)), y.place(s.Value)})
	}
	return strokes
}

func (c *Chart) axes() (x, y axis) {
	x = axis{low: math.Inf(1), high: math.Inf(-1), whole: true}
	y = axis{low: math.Inf(1), high: math.Inf(-1), log: c.Log}
	for _, l := range c.lines {
		for _, s := range l.kept.Samples() {
			x.include(float64(s.Step))
			y.include(s.Value)
		}
	}
	return x.widened(), y.widened()
}

func (c *Chart) heading(room int) string {
	if c.Log {
		return label(c.Title, room) + " (log scale)"
	}
	return label(c.Title, room)
}

// label makes a user's text safe to show, and keeps its end, which is where tags and paths differ.
func label(text string, room int) string {
	runes := []rune(report.Printable(text))
	if room = max(room, 8); len(runes) > room {
		return "…" + string(runes[len(runes)-room+1:])
	}
	return string(runes)
}
