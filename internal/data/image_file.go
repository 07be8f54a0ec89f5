package data

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"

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
	images := 0
	for _, class := range x.Classes {
		if images += class.Images; class.Images < 1 || class.Images > MaxImages {
			return x, errNoImageFile
		}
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
func (f *imageFile) read(b *Batch, into []float32, image int) error {
	b.stored = resize(b.stored, f.imageBytes)
	if n, err := f.Content.ReadAt(b.stored, int64(image)*int64(len(b.stored))); n < len(b.stored) {
		return inFile(f.Name, err)
	}
	b.setImage(into, b.stored)
	return nil
}
