package imagefolder

import (
	"fmt"
	"io"
	"runtime"

	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/pixels"
)

// imagesPerCore are decoded at a time, so that the cores seldom wait for the slowest.
const imagesPerCore = 8

// A Reader gives a model the images of a folder, or a single file, and holds only a few at a time. It passes over broken ones.
type Reader struct {
	Rows *encode.Rows
	// Notes are for the user, and are known from the start.
	Notes []string

	listing *listing
	shape   pixels.Shape
	done    int      // of the listing's images
	ahead   [][]byte // the images that follow those
	names   []string // of the rows that TakeNames has yet to return
}

// Open takes the images' classes from their subfolders if withTarget is set and the model has a target.
func Open(path string, encoder *encode.Encoder, withTarget bool) (_ *Reader, err error) {
	r := new(Reader)
	var guessed bool
	if r.shape, guessed, err = encoder.PictureShape(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if r.Rows, err = encoder.OpenImages(r.next, withTarget); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if r.listing, err = list(path); err != nil {
		return nil, err
	}
	if withTarget && len(encoder.Targets()) > 0 && !r.listing.keepClasses() {
		return nil, r.listing.errNoClasses()
	}
	if r.Notes = r.listing.skipNotes(); guessed {
		r.Notes = append(r.Notes, fmt.Sprintf("the model has no saved shape, so its rows are taken for grey images of %d by %d", r.shape.Height, r.shape.Width))
	}
	return r, nil
}

func (r *Reader) next() (rgb []byte, class string, err error) {
	for r.done < len(r.listing.images) {
		if len(r.ahead) == 0 {
			r.decodeAhead()
		}
		e := r.listing.images[r.done]
		if rgb, r.ahead, r.done = r.ahead[0], r.ahead[1:], r.done+1; e.fault == nil {
			r.names = append(r.names, e.name)
			return rgb, e.class(), nil
		}
	}
	return nil, "", io.EOF
}

func (r *Reader) decodeAhead() {
	images := r.listing.images[r.done:]
	r.ahead = make([][]byte, min(len(images), imagesPerCore*runtime.GOMAXPROCS(0)))
	_ = inParallel(len(r.ahead), func(i int) error { // Each image keeps its own fault.
		images[i].fault = withPicture(r.listing.path(images[i].name), func(p picture) (err error) {
			r.ahead[i], err = p.resize(r.shape.Height, r.shape.Width, io.Discard)
			return err
		})
		return nil
	})
}

// TakeNames returns the names of the rows that were read since the last call: their paths within the folder, with slashes.
func (r *Reader) TakeNames() (names []string) {
	names, r.names = r.names, nil
	return names
}

// Faults names the images that were passed over.
func (r *Reader) Faults() error { return r.listing.faults() }
