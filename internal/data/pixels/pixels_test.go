package pixels

import (
	"image"
	"image/color"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// triangle returns the share that each source place has in one place of the result.
func triangle(from, to, at int) []float64 {
	scale, weights, total := float64(from)/float64(to), make([]float64, from), 0.0
	for i := range weights {
		weights[i] = max(1-math.Abs(float64(i)+0.5-(float64(at)+0.5)*scale)/max(scale, 1), 0)
		total += weights[i]
	}
	for i := range weights {
		weights[i] /= total
	}
	return weights
}

func TestResizeIsTheTriangleFilterRoundedOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		side := rapid.IntRange(1, 14)
		fromHeight, fromWidth, height, width := side.Draw(t, "from height"), side.Draw(t, "from width"), side.Draw(t, "height"), side.Draw(t, "width")
		picture := image.NewGray(image.Rect(-3, 5, fromWidth-3, fromHeight+5))
		picture.Pix = rapid.SliceOfN(rapid.Byte(), len(picture.Pix), len(picture.Pix)).Draw(t, "pixels")
		got := Resize(picture, height, width)
		require.Len(t, got, height*width*Colour)
		require.True(t, IsGrey(got))
		for at := range height * width {
			want := 0.0
			for y, down := range triangle(fromHeight, height, at/width) {
				for x, across := range triangle(fromWidth, width, at%width) {
					want += down * across * float64(picture.Pix[y*fromWidth+x])
				}
			}
			require.InDelta(t, want, got[at*Colour], 0.51)
		}
	})
}

func TestEveryKindOfPixelLiesOverWhite(t *testing.T) {
	one := image.Rect(0, 0, 1, 1)
	for want, picture := range map[[Colour]byte]image.Image{
		{1, 2, 3}:       &image.RGBA{Pix: []byte{1, 2, 3, 255}, Rect: one},
		{255, 255, 255}: &image.NRGBA{Pix: []byte{9, 9, 9, 0}, Rect: one},
		{255, 127, 127}: &image.NRGBA{Pix: []byte{255, 0, 0, 128}, Rect: one},
		{64, 64, 64}:    &image.Gray16{Pix: []byte{64, 64}, Rect: one},
		{0, 255, 255}:   &image.CMYK{Pix: []byte{255, 0, 0, 0}, Rect: one},
		{7, 8, 9}:       image.NewPaletted(one, color.Palette{color.RGBA{7, 8, 9, 255}}),
	} {
		assert.Equal(t, want[:], Resize(picture, 1, 1), "%T", picture)
	}
}

func TestGreyAndColourConvertBothWays(t *testing.T) {
	grey, colour := make([]byte, 3), make([]byte, 9)
	Convert(grey, []byte{255, 0, 0, 0, 255, 0, 201, 201, 201})
	assert.Equal(t, []byte{76, 150, 201}, grey)
	Convert(colour, grey)
	assert.Equal(t, []byte{76, 76, 76, 150, 150, 150, 201, 201, 201}, colour)
	assert.False(t, IsGrey([]byte{1, 1, 1, 1, 1, 2}))
}

func TestTheLimitOnAPictureIsAboveCameras(t *testing.T) {
	require.NoError(t, CheckSize(12288, 16384))
	for _, size := range [][2]int{{0, 5}, {16385, 16384}, {1, 65537}, {math.MaxInt, 2}} {
		assert.Error(t, CheckSize(size[0], size[1]), size)
	}
}
