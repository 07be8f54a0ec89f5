package chart

import (
	"bytes"
	"encoding/xml"
	"image/png"
	"io"
	"math"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func chartOf(log bool, values ...float64) *Chart {
	c := &Chart{Title: "loss", Log: log}
	line := c.AddLine("run", 0)
	for i, v := range values {
		line.Add(int64(i+1), v)
	}
	return c
}

func draws(t *testing.T, write func(io.Writer, []*Chart) error, charts ...*Chart) string {
	var out strings.Builder
	require.NoError(t, write(&out, charts))
	return out.String()
}

func text(w io.Writer, charts []*Chart) error {
	return WriteText(w, charts, Screen{Columns: 70, Rows: 13})
}

func TestAnyValuesFitTheChartAndGetTicks(t *testing.T) {
	for _, values := range [][]float64{
		{3}, {0, 0}, {-2, -2}, {math.NaN()}, {1, math.Inf(1), 2}, {1, math.Nextafter(1, 2)}, {1, 1 + 1e-11}, {0.3, 2.9}, {0.11, 1.9},
		{-math.MaxFloat64, math.MaxFloat64}, {math.MaxFloat64}, {5e-324}, {5e-324, 1e-323}, {1e-300, 1e300}, {1e300, 1.00000000001e300},
	} {
		for _, log := range []bool{false, true} {
			c := chartOf(log, values...)
			x, y := c.axes()
			assert.NotEmpty(t, x.ticks(3), "%v %v", values, log)
			assert.NotEmpty(t, y.ticks(5), "%v %v", values, log)
			for _, stroke := range c.lines[0].strokes(x, y) {
				for _, p := range stroke {
					assert.True(t, p.x >= 0 && p.x <= 1 && p.y >= 0 && p.y <= 1, "%v %v: %v", values, log, p)
				}
			}
			for line := range strings.SplitSeq(draws(t, text, c), "\n") {
				assert.LessOrEqual(t, utf8.RuneCountInString(line), 70, line)
			}
			assert.NotContains(t, draws(t, WriteSVG, c), "NaN")
		}
	}
}

func TestALogScaleSpacesDecadesEvenlyAndSaysWhatItLeavesOut(t *testing.T) {
	c := chartOf(true, 1, 100, 0, math.NaN(), 10_000)
	strokes := c.lines[0].strokes(c.axes())
	require.Len(t, strokes, 2)
	assert.InDelta(t, 0.5, strokes[0][1].y, 1e-12)
	assert.Contains(t, draws(t, text, c), "run; 1 not finite, first at step 4; 1 not above zero, first at step 3")
}

func TestOneSpikeInAMillionPointsShows(t *testing.T) {
	values := make([]float64, 1_000_000)
	values[500_001] = 8
	c := chartOf(false, values...)
	assert.Regexp(t, `^loss\n8 ┤ {33}[⠁-⣿]\n`, draws(t, text, c))
	assert.Less(t, len(draws(t, WriteSVG, c)), 100_000)
}

func TestRunsDifferWithoutColor(t *testing.T) {
	c := chartOf(false, 1, 1)
	c.AddLine("other", 1).Add(2, 2)
	assert.Regexp(t, `(?s)┤ +o\n.*┤\*+\n.*\* run\no other\n$`, draws(t, text, c))
}

func TestNamesStayText(t *testing.T) {
	c := &Chart{Title: "<script>&$x^$"}
	c.AddLine("</text>\x1b[2J\xff", 0).Add(1, 1)
	assert.NotContains(t, draws(t, text, c), "\x1b")
	var svg struct {
		Text []string `xml:"g>text"`
	}
	require.NoError(t, xml.Unmarshal([]byte(draws(t, WriteSVG, c)), &svg))
	assert.Subset(t, svg.Text, []string{c.Title, `</text>\x1b[2J\xff`})
}

func TestAPNGHoldsItsLine(t *testing.T) {
	picture, err := png.Decode(bytes.NewBufferString(draws(t, WritePNG, chartOf(false, 1, 2))))
	require.NoError(t, err)
	blue := 0
	for y := range picture.Bounds().Dy() {
		if r, _, b, _ := picture.At(picture.Bounds().Dx()/2, y).RGBA(); b > 2*r {
			blue++
		}
	}
	assert.Positive(t, blue)
}
