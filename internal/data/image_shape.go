package data

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/data/pixels"
)

// Image returns the shape of a row's features if they are an image, and otherwise zero.
func (e *Encoder) Image() pixels.Shape {
	if e.recipe.Array == nil {
		return pixels.Shape{}
	}
	return e.recipe.Array.Image
}

// checkImage refuses a saved shape that does not fit the array's width.
func (a *array) checkImage() error {
	s := a.Image
	if s != (pixels.Shape{}) && (min(s.Height, s.Width, s.Channels) < 1 || a.Width/s.Height/s.Width != s.Channels || s.Len() != a.Width) {
		return fmt.Errorf("its images of %v do not have %d values", s, a.Width)
	}
	return nil
}

// describeArray returns what is saved of a training array. Only a job that can use an image's
// shape saves it, so that every other job's model keeps the bytes that it had in the first release.
func (c Config) describeArray(a *arrayFile) (*array, error) {
	described := &array{Width: a.width, Bytes: a.isBytes}
	shape, err := a.image()
	switch key := c.imageKey(); {
	case key != "" && err != nil:
		return nil, fmt.Errorf("%s is for images, but %s %w", key, a.name, err)
	case key != "" || c.AnyTargets:
		described.Image = shape
	}
	return described, nil
}

// imageKey returns the first of the job's keys that needs images, if any does.
func (c Config) imageKey() string {
	switch {
	case c.ImageKind != "":
		return fmt.Sprintf("model.kind = %q", c.ImageKind)
	case c.Flip:
		return "data.flip"
	case c.Shift > 0:
		return "data.shift"
	}
	return ""
}

// image returns the shape of a row as an image.
func (l layout) image() (pixels.Shape, error) {
	const mostColours = 4
	switch d := l.dims; {
	case len(d) == 2:
		return pixels.Shape{Height: d[0], Width: d[1], Channels: 1}, nil
	case len(d) != 3:
		return pixels.Shape{}, fmt.Errorf("has the shape %s: reshape it to [N, height, width] or [N, height, width, channels]", l.describe())
	case d[2] > mostColours && d[0] == 1: // A single channel lies alike first and last.
		return pixels.Shape{Height: d[1], Width: d[2], Channels: 1}, nil
	case d[2] > mostColours && (d[0] <= mostColours || d[0] < d[1] && d[1] == d[2]):
		return pixels.Shape{}, fmt.Errorf("has the shape %s, with its channels first: put them last, as NumPy's transpose(0, 2, 3, 1) does", l.describe())
	default:
		return pixels.Shape{Height: d[0], Width: d[1], Channels: d[2]}, nil
	}
}

func (l layout) describe() string {
	return strings.ReplaceAll(fmt.Sprint(slices.Concat([]int{l.rows}, l.dims)), " ", ", ")
}

// checkImageLike also takes flat rows of the right width, which can be read in only one way.
func (a *arrayFile) checkImageLike(trained pixels.Shape, trainName string) error {
	shape, _ := a.image()
	if trained == (pixels.Shape{}) || shape == trained || len(a.dims) <= 1 && a.width == trained.Len() {
		return nil
	}
	return fmt.Errorf("%s: has the shape %s, but %s has images of %v, as [height, width, channels]", a.name, a.describe(), trainName, trained)
}

// PictureShape returns what a picture is resized to for this model. A model of
// bytes with no saved shape is taken for one of grey squares, which guessed then says.
func (e *Encoder) PictureShape() (shape pixels.Shape, guessed bool, err error) {
	a := e.recipe.Array
	if a == nil {
		return shape, false, errors.New("the model was trained on a table, and so takes no images")
	}
	if shape = a.Image; shape == (pixels.Shape{}) {
		side := int(math.Sqrt(float64(a.Width)))
		shape, guessed = pixels.Shape{Height: side, Width: side, Channels: pixels.Grey}, true
	}
	switch {
	case !a.Bytes:
		err = errors.New("the model was trained on an array of other numbers than bytes, so their scale is unknown: give the images as such an array")
	case shape.Len() != a.Width:
		err = fmt.Errorf("the model knows only that its rows have %d values, and not their shape: give the images as an array", a.Width)
	case !shape.Resizable():
		err = fmt.Errorf("the model takes images of %v, and a picture gives 1 or 3 channels and up to %d pixels on a side: give the images as an array", shape, pixels.MaxSide)
	}
	return shape, guessed, err
}
