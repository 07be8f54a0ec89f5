package imagefolder

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/data/cache"
	"github.com/lockstep/lockstep/internal/data/inputfile"
	"github.com/lockstep/lockstep/internal/data/pixels"
)

// Needs says what a job wants of a folder's subfolders.
type Needs int

// A model with its own task may need no labels, and validation may have a single class.
const (
	AnyImages Needs = iota
	Labels
	TwoClasses
)

// Prepared is a folder as a job's input.
type Prepared struct {
	// File is in the cache, and is what [data.Load] reads. The caller closes it.
	File  *inputfile.File
	Size  []int // height and width
	Notes []string
}

// quickPixels take some seconds to decode. A larger folder is refused as soon as a header is broken, though more may be.
const quickPixels = 1 << 28

// Prepare decodes a folder, unless the cache has it. The size must pass [fit.CheckImageSize], and nil leaves it to the images.
func Prepare(path string, size []int, needs Needs) (p Prepared, err error) {
	l, err := list(path)
	if err != nil {
		return p, err
	}
	if labelled := l.keepClasses(); needs == TwoClasses {
		err = l.checkClasses()
	} else if needs == Labels && !labelled {
		err = l.errNoClasses()
	}
	if err != nil {
		return p, err
	}
	folder, err := cache.For("images")
	if err != nil {
		return p, fmt.Errorf("the images of %s need a cache folder: %w", l.shown(""), err)
	}
	s := newSurvey(l)
	bytes, area := s.totals()
	if size == nil {
		size = s.defaultSize()
	}
	p = Prepared{Size: []int{size[0], size[len(size)-1]}, Notes: l.classNotes()}
	if err := l.faults(); err != nil && area > quickPixels {
		return p, err
	}
	if p.File = folder.Find(s.key(p.Size)); p.File != nil {
		return p, nil
	}
	progress := &cache.Progress{Work: "Decoding " + path, Total: bytes}
	p.File, err = folder.Write(progress, func(file *os.File) (string, error) {
		err := s.write(file, p.Size[0], p.Size[1], progress)
		return s.key(p.Size), err
	})
	return p, err
}

// write fills the file with the images and their index, and renews each file's hash.
func (s survey) write(file *os.File, height, width int, progress io.Writer) error {
	index := data.ImageIndex{Shape: pixels.Shape{Height: height, Width: width, Channels: pixels.Colour}, Classes: s.classes()}
	var coloured atomic.Bool
	err := inParallel(len(s.images), func(i int) error {
		var rgb []byte
		contents := sha256.New()
		s.images[i].fault = withPicture(s.path(s.images[i].name), func(p picture) (err error) {
			rgb, err = p.resize(height, width, io.MultiWriter(contents, progress))
			return err
		})
		if s.files[i].sha256 = [sha256.Size]byte(contents.Sum(nil)); !pixels.IsGrey(rgb) {
			coloured.Store(true)
		}
		_, err := file.WriteAt(rgb, int64(i)*int64(len(rgb)))
		return err
	})
	if err == nil {
		err = s.faults()
	}
	if err == nil && !coloured.Load() {
		index.Shape.Channels = pixels.Grey
		err = keepOneChannel(file, len(s.images), height*width)
	}
	if err != nil {
		return err
	}
	end, err := index.Bytes()
	if err == nil {
		_, err = file.WriteAt(end, int64(len(s.images))*int64(index.Shape.Len()))
	}
	return err
}

// keepOneChannel shrinks a file in place. Only all the pixels show that a folder is grey, as grey pictures are often saved in colour.
func keepOneChannel(file *os.File, images, area int) error {
	rgb, grey := make([]byte, area*pixels.Colour), make([]byte, area)
	for i := range int64(images) {
		if _, err := file.ReadAt(rgb, i*int64(len(rgb))); err != nil {
			return err
		}
		pixels.Convert(grey, rgb)
		if _, err := file.WriteAt(grey, i*int64(area)); err != nil {
			return err
		}
	}
	return file.Truncate(int64(images) * int64(area))
}
