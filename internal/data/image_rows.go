package data

import (
	"errors"
	"fmt"
	"image"
	"io"

	"github.com/lockstep/lockstep/internal/data/pixels"
)

// An ImageSource returns one image after another, and then io.EOF. Each has the height and width of [Encoder.PictureShape].
type ImageSource func() (rgb []byte, class string, err error)

// OpenImages is [Encoder.Open] for images.
func (e *Encoder) OpenImages(next ImageSource, withTarget bool) (*Rows, error) {
	if withTarget = withTarget && len(e.targets) > 0; withTarget && e.Classes() == nil {
		return nil, errors.New("the model does not predict one class, and a folder's subfolders can give only that")
	}
	writer := newTargetWriter(e.targets)
	return &Rows{warnings: writer.warnings, add: func(b *Batch, _ int) error {
		rgb, class, err := next()
		if errors.Is(err, io.EOF) && withTarget {
			if unknown := writer.checkKnown("the model"); unknown != nil {
				return fmt.Errorf("a subfolder must be named after its class, but %w", unknown)
			}
		}
		if err != nil {
			return err
		}
		b.setImage(b.addRow(e.width), rgb)
		if b.endRow(); withTarget {
			writer.addLabel(b, 0, class)
		}
		return nil
	}}, nil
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
