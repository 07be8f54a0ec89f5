package imagefolder

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/data/pixels"
)

// cacheVersion must change whenever the same files would give other pixels.
const cacheVersion = 1

// defaultSide is enough to tell most things apart, and trains in minutes on a few cores.
const defaultSide = 64

// A survey has what each file of a listing shows without being decoded.
type survey struct {
	*listing
	files []fileFacts
}

type fileFacts struct {
	height, width int
	bytes         int64
	sha256        [sha256.Size]byte
}

func newSurvey(l *listing) survey {
	s := survey{l, make([]fileFacts, len(l.images))}
	_ = inParallel(len(l.images), func(i int) error { // Each image keeps its own fault.
		l.images[i].fault = withPicture(l.path(l.images[i].name), func(p picture) error {
			contents := sha256.New()
			size, err := io.Copy(contents, p.file)
			s.files[i] = fileFacts{p.height, p.width, size, [sha256.Size]byte(contents.Sum(nil))}
			return err
		})
		return nil
	})
	return s
}

func (s survey) totals() (bytes, area int64) {
	for _, f := range s.files {
		bytes, area = bytes+f.bytes, area+int64(f.height*f.width)
	}
	return bytes, area
}

// key is the hash of all that decides the decoded file.
func (s survey) key(size []int) string {
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, cacheVersion, size) // A hash takes everything.
	for i, f := range s.files {
		_, _ = fmt.Fprintf(hash, "%q %x\n", s.images[i].class(), f.sha256)
	}
	return fmt.Sprintf("%.16x", hash.Sum(nil))
}

// defaultSize keeps the proportions if all images have one size, and is otherwise a square with the
// area of a typical image. In both cases it shrinks that to about the area of defaultSide squared.
func (s survey) defaultSize() []int {
	const mostPixels = defaultSide * defaultSide
	areas, alike, first := make([]int, len(s.files)), true, s.files[0]
	for i, f := range s.files {
		areas[i], alike = f.height*f.width, alike && f.height == first.height && f.width == first.width
	}
	if !alike || areas[0] == 0 {
		slices.Sort(areas)
		side := roundedRoot(min(areas[len(areas)/2], mostPixels), 1)
		return []int{side, side}
	}
	area := min(areas[0], mostPixels)
	return []int{roundedRoot(area*first.height, first.width), roundedRoot(area*first.width, first.height)}
}

// roundedRoot returns a side whose square is nearest to a/b.
func roundedRoot(a, b int) int {
	return min(max(int(math.Round(math.Sqrt(float64(a)/float64(b)))), 1), pixels.MaxSide)
}
