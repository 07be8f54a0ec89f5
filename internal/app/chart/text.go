package chart

import (
	"fmt"
	"io"
	"math"
	"strings"
)

// A Screen is the room for charts that are drawn as text.
type Screen struct {
	Columns, Rows int
	Color         bool
}

const (
	// A chart with fewer rows shows too little, so many charts scroll instead.
	minRows, maxRows = 8, 24
	minColumns       = 10
	// frameRows are the title, the axis, its labels and an empty line.
	frameRows    = 4
	blankBraille = '\u2800'
)

var (
	// brailleDots holds the bit of each dot in a character, by row and column.
	brailleDots = [4][2]rune{{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}}
	ansiColors  = []int{34, 33, 32, 31, 35, 36}
	markers     = []rune("*o+x#@%=")
)

// WriteText draws charts one above the other.
func WriteText(w io.Writer, charts []*Chart, screen Screen) error {
	var out strings.Builder
	for i, c := range charts {
		if i > 0 {
			out.WriteByte('\n')
		}
		rows := screen.Rows/len(charts) - frameRows - len(c.lines)
		c.writeText(&out, screen, min(max(rows, minRows), maxRows))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (c *Chart) writeText(out *strings.Builder, screen Screen, rows int) {
	x, y := c.axes()
	labels, margin := make([]string, rows), 0
	for _, t := range y.ticks(max(rows/2, 5)) {
		labels[dot(1-t.place, 4*rows)/4], margin = t.label, max(margin, len(t.label))
	}
	g := grid{rows: rows, columns: max(screen.Columns-margin-2, minColumns), color: screen.Color, marked: !screen.Color && len(c.lines) > 1}
	g.cells = make([]cell, g.rows*g.columns)
	for _, l := range c.lines {
		for _, stroke := range l.strokes(x, y) {
			for i, p := range stroke {
				g.connect(stroke[max(i-1, 0)], p, l.style)
			}
		}
	}

	fmt.Fprintln(out, c.heading(screen.Columns-len(" (log scale)")))
	for row, text := range labels {
		edge := "│"
		if text != "" {
			edge = "┤"
		}
		fmt.Fprintf(out, "%*s %s%s\n", margin, text, edge, g.row(row))
	}
	rule, steps := stepAxis(x, g.columns)
	fmt.Fprintf(out, "%*s └%s\n%*s  %s\n", margin, "", rule, margin, "", steps)
	for _, l := range c.lines {
		fmt.Fprintf(out, "%s %s%s\n", g.show(cell{dots: 0x36, style: l.style}), label(l.name, screen.Columns/2), l.notes())
	}
}

func stepAxis(x axis, columns int) (rule, labels string) {
	marks := []rune(strings.Repeat("─", columns))
	for _, t := range x.ticks(max(columns/10, 3)) {
		column := dot(t.place, 2*columns) / 2
		start := min(max(column-len(t.label)/2, 0), columns-len(t.label))
		if start > len(labels) || start == 0 && labels == "" {
			marks[column] = '┬'
			labels += strings.Repeat(" ", start-len(labels)) + t.label
		}
	}
	return string(marks), labels
}

// dot returns which of n dots is nearest to a place.
func dot(place float64, n int) int {
	return min(max(int(math.Round(place*float64(n-1))), 0), n-1)
}

// A grid is a canvas of braille characters, each of two dots by four.
type grid struct {
	rows, columns int
	cells         []cell
	color         bool
	marked        bool // lines differ by their characters, for want of color
}

type cell struct {
	dots  rune
	style int
}

func (g *grid) connect(from, to point, style int) {
	width, height := 2*g.columns, 4*g.rows
	n := 1 + int(max(math.Abs(to.x-from.x)*float64(width), math.Abs(to.y-from.y)*float64(height)))
	for i := range n + 1 {
		share := float64(i) / float64(n)
		x, y := dot(from.x+float64(share*(to.x-from.x)), width), dot(1-from.y-float64(share*(to.y-from.y)), height)
		c := &g.cells[y/4*g.columns+x/2]
		c.dots, c.style = c.dots|brailleDots[y%4][x%2], style
	}
}

func (g *grid) row(row int) string {
	var out strings.Builder
	for _, c := range g.cells[row*g.columns:][:g.columns] {
		out.WriteString(g.show(c))
	}
	return strings.TrimRight(out.String(), " ")
}

func (g *grid) show(c cell) string {
	switch {
	case c.dots == 0:
		return " "
	case g.marked:
		return string(markers[c.style%len(markers)])
	case g.color:
		return fmt.Sprintf("\x1b[%dm%c\x1b[0m", ansiColors[c.style%len(ansiColors)], blankBraille+c.dots)
	}
	return string(blankBraille + c.dots)
}
