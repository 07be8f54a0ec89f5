package encode

import (
	"errors"
	"fmt"
	"image"
	"io"
	"math"

	"github.com/lockstep/lockstep/internal/data/pixels"
)

// Image returns the shape of a row's features if they are an image, and otherwise zero.
func (e *Encoder) Image() pixels.Shape {
	if e.recipe.Array == nil {
		return pixels.Shape{}
	}
	return e.recipe.Array.Image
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

// An ImageSource returns one image after another, and then io.EOF. Each has the height and width of [Encoder.PictureShape].
type ImageSource func() (rgb []byte, class string, err error)

// OpenImages streams images. With withTarget, batches have their labels.
func (e *Encoder) OpenImages(next ImageSource, withTarget bool) (*Rows, error) {
	if withTarget = withTarget && len(e.targets.list) > 0; withTarget && e.Classes() == nil {
		return nil, errors.New("the model does not predict one class, and a folder's subfolders can give only that")
	}
	encoder, warnings := new(RowEncoder), new(Warnings)
	encoder.Start(e, 0, withTarget)
	return e.NewRows(func(b *Batch, _ int) error {
		rgb, class, err := next()
		if errors.Is(err, io.EOF) && withTarget {
			if unknown := warnings.CheckKnown("the model"); unknown != nil {
				return fmt.Errorf("a subfolder must be named after its class, but %w", unknown)
			}
		}
		if err != nil {
			return err
		}
		b.SetImage(b.AddRow(e.width), rgb)
		if b.EndRow(); withTarget {
			encoder.AddLabel(b, 0, class)
			warnings.Take(encoder, nil)
		}
		return nil
	}, warnings.Lines), nil
}

// OpenPictures is [Encoder.OpenImages] for pictures of any size.
func (e *Encoder) OpenPictures(pictures []image.Image) (*Rows, error) {
	shape, _, err := e.PictureShape()
	if err != nil {
		return nil, err
	}
	done := 0
	return e.OpenImages(func() ([]byte, string, error) {
		if done == len(pictures) {
			return nil, "", io.EOF
		}
		picture := pictures[done]
		if done++; picture == nil {
			return nil, "", fmt.Errorf("image %d is nil", done)
		}
		if err := pixels.CheckSize(picture.Bounds().Dy(), picture.Bounds().Dx()); err != nil {
			return nil, "", fmt.Errorf("image %d %w", done, err)
		}
		return pixels.Resize(picture, shape.Height, shape.Width), "", nil
	}, false)
}
