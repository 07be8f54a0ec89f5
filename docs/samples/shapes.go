package main

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"
	"testing/fstest"
)

// A shape covers the points x and y, counted from its centre, within a radius r.
var shapes = []struct {
	name   string
	covers func(x, y, r int) bool
}{
	{"circle", func(x, y, r int) bool { return x*x+y*y <= r*r }},
	{"square", func(x, y, r int) bool { return max(x, -x, y, -y) <= r }},
	{"triangle", func(x, y, r int) bool { return y <= r && 2*max(x, -x) <= y+r }},
}

// addShapes makes a subfolder for each shape, with so many pictures of it. They differ in size, place and colours, and have noise.
func addShapes(samples files, folder string, each int, random *rand.Rand) error {
	for _, shape := range shapes {
		for i := range each {
			width, height, radius := 24+random.IntN(12), 24+random.IntN(12), 5+random.IntN(6)
			centre := image.Pt(radius+random.IntN(width-2*radius), radius+random.IntN(height-2*radius))
			ink, paper := randomColor(random, 0), randomColor(random, 112)
			picture := image.NewRGBA(image.Rect(0, 0, width, height))
			for y := range height {
				for x := range width {
					c, noise := paper, uint8(random.IntN(32))
					if shape.covers(x-centre.X, y-centre.Y, radius) {
						c = ink
					}
					picture.SetRGBA(x, y, color.RGBA{c.R + noise, c.G + noise, c.B + noise, 255})
				}
			}
			var file bytes.Buffer
			if err := png.Encode(&file, picture); err != nil {
				return err
			}
			samples[fmt.Sprintf("%s/%s/%03d.png", folder, shape.name, i+1)] = &fstest.MapFile{Data: file.Bytes()}
		}
	}
	return nil
}

func randomColor(random *rand.Rand, least int) color.RGBA {
	channel := func() uint8 { return uint8(least + random.IntN(112)) }
	return color.RGBA{channel(), channel(), channel(), 255}
}
