package chart

import (
	"image/color"
	"io"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

const (
	tileWidth, tileHeight = 7 * vg.Inch, 4 * vg.Inch
	padding               = 12 // points
	legendRow             = 14 // points
	dotsPerInch           = 144
	titleRoom, nameRoom   = 60, 40
	// overhang keeps a line off the edges of its chart.
	overhang = 0.02
)

// palette is Okabe and Ito's, less its yellow, and stays distinct for the color-blind.
var palette = []color.RGBA{
	{0, 114, 178, 255}, {230, 159, 0, 255}, {0, 158, 115, 255}, {213, 94, 0, 255}, {204, 121, 167, 255}, {86, 180, 233, 255}, {0, 0, 0, 255},
}

// WriteSVG draws charts in a grid.
func WriteSVG(w io.Writer, charts []*Chart) error {
	return writeImage(w, charts, func(width, height vg.Length) vg.CanvasWriterTo { return vgsvg.New(width, height) })
}

// WritePNG draws charts in a grid.
func WritePNG(w io.Writer, charts []*Chart) error {
	return writeImage(w, charts, func(width, height vg.Length) vg.CanvasWriterTo {
		return vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(dotsPerInch))}
	})
}

func writeImage(w io.Writer, charts []*Chart, newCanvas func(width, height vg.Length) vg.CanvasWriterTo) error {
	tiles := draw.Tiles{
		Cols: int(math.Ceil(math.Sqrt(float64(len(charts))))),
		PadX: 2 * padding, PadY: padding, PadTop: padding, PadBottom: padding, PadLeft: padding, PadRight: padding,
	}
	tiles.Rows = (len(charts) + tiles.Cols - 1) / tiles.Cols
	var legendHeight vg.Length
	for _, c := range charts {
		legendHeight = max(legendHeight, legendRow*vg.Length(len(c.lines)))
	}
	canvas := newCanvas(vg.Length(tiles.Cols)*tileWidth, vg.Length(tiles.Rows)*(tileHeight+legendHeight))
	page := draw.New(canvas)
	page.SetColor(color.White)
	page.Fill(page.Path())
	for i, c := range charts {
		p, legend := c.plot()
		tile := tiles.At(page, i%tiles.Cols, i/tiles.Cols)
		p.Draw(draw.Crop(tile, 0, 0, legendHeight, 0))
		// The legend is below the chart, where it can hide no point.
		legend.Draw(draw.Crop(tile, 0, 0, 0, legendHeight-tile.Size().Y))
	}
	_, err := canvas.WriteTo(w)
	return err
}

func (c *Chart) plot() (*plot.Plot, plot.Legend) {
	x, y := c.axes()
	p, legend := plot.New(), plot.NewLegend()
	p.Title.Text, p.Title.Padding, p.Title.TextStyle.Font = c.heading(titleRoom), padding/2, sans(13)
	p.X.Label.Text, p.X.Label.TextStyle.Font = "step", sans(10)
	legend.Top, legend.Left, legend.TextStyle.Font, legend.Padding = true, true, sans(10), 2
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{Y: 225}, color.Gray{Y: 225}
	p.Add(grid)
	for _, l := range c.lines {
		style := draw.LineStyle{Color: palette[l.style%len(palette)], Width: 1.2}
		if round := l.style / len(palette); round > 0 {
			style.Dashes = []vg.Length{vg.Length(3 * round), 2}
		}
		for _, stroke := range l.strokes(x, y) {
			p.Add(strokePlotter(stroke, style))
		}
		legend.Add(label(l.name, nameRoom)+l.notes(), &plotter.Line{LineStyle: style})
	}
	setAxis(&p.X, x)
	setAxis(&p.Y, y)
	return p, legend
}

func strokePlotter(stroke []point, style draw.LineStyle) plot.Plotter {
	points := make(plotter.XYs, len(stroke))
	for i, p := range stroke {
		points[i] = plotter.XY{X: p.x, Y: p.y}
	}
	if len(points) == 1 {
		return &plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: style.Color, Radius: 2, Shape: draw.CircleGlyph{}}}
	}
	return &plotter.Line{XYs: points, LineStyle: style}
}

func setAxis(to *plot.Axis, from axis) {
	var ticks plot.ConstantTicks
	for _, t := range from.ticks(8) {
		ticks = append(ticks, plot.Tick{Value: t.place, Label: t.label})
	}
	to.Min, to.Max, to.Padding = -overhang, 1+overhang, 0
	to.Tick.Marker, to.Tick.Label.Font = ticks, sans(10)
}

func sans(size font.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}
