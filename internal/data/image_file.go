package data

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/pixels"
)

// MaxImages bounds a folder. ImageNet-21k has 14 million.
const MaxImages = 1 << 24

// An ImageIndex ends a file of decoded images, which lie before it, class after class.
// It is written as JSON, followed by that text's length in 8 bytes.
type ImageIndex struct {
	Shape   pixels.Shape `json:"shape"`
	Classes []ImageClass `json:"classes"`
}

// An ImageClass is a run of images. Images without labels are one class with no name.
type ImageClass struct {
	Name   string `json:"name"`
	Images int    `json:"images"`
}

func (x ImageIndex) images() (n int) {
	for _, class := range x.Classes {
		n += class.Images
	}
	return n
}

const indexLengthBytes = 8

// Bytes returns the end of the file.
func (x ImageIndex) Bytes() ([]byte, error) {
	text, err := json.Marshal(x)
	return binary.LittleEndian.AppendUint64(text, uint64(len(text))), err
}

var errNoImageFile = errors.New("is not a file of decoded images")

func readImageIndex(file *io.SectionReader) (x ImageIndex, err error) {
	end, length := file.Size()-indexLengthBytes, make([]byte, indexLengthBytes)
	if end < 0 {
		return x, errNoImageFile
	}
	if n, err := file.ReadAt(length, end); n < len(length) {
		return x, err
	}
	size := int64(min(binary.LittleEndian.Uint64(length), uint64(end)))
	if err := json.NewDecoder(io.NewSectionReader(file, end-size, size)).Decode(&x); err != nil {
		return x, errors.Join(errNoImageFile, err)
	}
	images := x.images()
	if slices.ContainsFunc(x.Classes, func(class ImageClass) bool { return class.Images < 1 || class.Images > MaxImages }) {
		return x, errNoImageFile
	}
	if !x.Shape.Resizable() || images == 0 || images > MaxImages || int64(images*x.Shape.Len()) != end-size {
		return x, errNoImageFile
	}
	return x, nil
}

// An imageFile reads decoded images when they are needed, so that they may be larger than memory.
type imageFile struct {
	File
	imageBytes int
}

// read fills a row's features. It uses the batch only for its scratch memory.
func (f *imageFile) read(b *encode.Batch, into []float32, image int) error {
	b.Stored = slices.Grow(b.Stored[:0], f.imageBytes)[:f.imageBytes]
	if n, err := f.Content.ReadAt(b.Stored, int64(image)*int64(f.imageBytes)); n < f.imageBytes {
		return f.stream().Explain(err)
	}
	b.SetImage(into, b.Stored)
	return nil
}
