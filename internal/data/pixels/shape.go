// Package pixels brings an image to the size and the channels of a model.
// All its arithmetic is on integers, so every CPU gives the same bytes. It decodes no file.
package pixels

import "fmt"

// The channels of an image.
const (
	Grey   = 1
	Colour = 3
)

// MaxSide bounds the height and the width that images are resized to.
const MaxSide = 2048

// A Shape is that of an image whose pixels lie row after row, with each pixel's channels together.
type Shape struct {
	Height   int `json:"height"`
	Width    int `json:"width"`
	Channels int `json:"channels"`
}

// Len returns the number of values in an image.
func (s Shape) Len() int { return s.Height * s.Width * s.Channels }

// Resizable reports whether any picture can be brought to this shape.
func (s Shape) Resizable() bool {
	return min(s.Height, s.Width) >= 1 && max(s.Height, s.Width) <= MaxSide && (s.Channels == Grey || s.Channels == Colour)
}

func (s Shape) String() string { return fmt.Sprintf("[%d, %d, %d]", s.Height, s.Width, s.Channels) }
