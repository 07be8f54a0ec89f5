package imagefolder

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/internal/runfolder"
)

// A listing has the images under a folder, in the order of their names.
type listing struct {
	root   string
	images []entry
	// skipped counts all else, by what it is.
	skipped map[string]skips
	// empty has the subfolders of the root without an image.
	empty   []string
	visited int
}

// An entry is a file that holds an image, or is named as if it did.
type entry struct {
	name  string // the path from the root, with slashes
	fault error  // why it cannot be read, once that is known
}

type skips struct {
	first string
	count int
}

// What a skipped file may be, besides a picture in another format.
const (
	hidden  = "hidden"
	noImage = "not an image"
	circle  = "a link that leads in a circle"
	noClass = "in no class's subfolder"
)

// list takes a folder, or a single file.
func list(path string) (*listing, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return &listing{root: filepath.Dir(path), images: []entry{{name: filepath.Base(path)}}}, nil
	}
	l := &listing{root: path, skipped: map[string]skips{}}
	if err := l.addFolder("", []fs.FileInfo{info}); err != nil {
		return nil, err
	}
	if len(l.images) == 0 {
		return nil, fmt.Errorf("%s %w%s", l.shown(""), ErrNoImages, l.remarks())
	}
	return l, nil
}

// ErrNoImages is the fault of a folder without an image.
var ErrNoImages = errors.New("holds no PNG or JPEG file")

func (l *listing) path(name string) string { return filepath.Join(l.root, filepath.FromSlash(name)) }

func (l *listing) shown(name string) string { return jobkey.Printable(l.path(name)) }

// addFolder takes a prefix that is empty or ends in a slash, and the folders that lead there, itself included.
func (l *listing) addFolder(prefix string, above []fs.FileInfo) error {
	entries, err := os.ReadDir(l.path(prefix))
	if err != nil {
		return err
	}
	if l.visited += len(entries); l.visited > data.MaxImages {
		return fmt.Errorf("%s holds more than %d files, the limit for a folder of images", l.shown(""), data.MaxImages)
	}
	for _, e := range entries {
		name := prefix + e.Name()
		switch info, err := os.Stat(l.path(name)); {
		case isHidden(e.Name()):
			l.skip(name, hidden)
		case err != nil || info.Mode().IsRegular():
			l.addFile(name)
		case !info.IsDir() || runfolder.Is(l.path(name)):
			l.skip(name, noImage)
		case slices.ContainsFunc(above, func(folder fs.FileInfo) bool { return os.SameFile(folder, info) }):
			l.skip(name, circle)
		default:
			before := len(l.images)
			if err := l.addFolder(name+"/", append(above, info)); err != nil {
				return err
			}
			if prefix == "" && len(l.images) == before {
				l.empty = append(l.empty, name)
			}
		}
	}
	return nil
}

// isHidden includes the folders that macOS adds to a ZIP archive, and a Synology drive to any folder of photos.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || name == "__MACOSX" || name == "@eaDir"
}

func (l *listing) addFile(name string) {
	switch found, _ := sniff(l.path(name)); { // Decoding meets any error again.
	case found != nil && found.decode == nil:
		l.skip(name, "in the format "+found.name+", which must be converted to PNG or JPEG")
	case found != nil || imageName.MatchString(name):
		l.images = append(l.images, entry{name: name})
	default:
		l.skip(name, noImage)
	}
}

func (l *listing) skip(name, what string) {
	s := l.skipped[what]
	if s.count++; s.count == 1 {
		s.first = name
	}
	l.skipped[what] = s
}

func (l *listing) skipNotes() (notes []string) {
	for _, what := range slices.Sorted(maps.Keys(l.skipped)) {
		s, more := l.skipped[what], ""
		if s.count > 1 {
			more = fmt.Sprintf(" and %d more", s.count-1)
		}
		notes = append(notes, fmt.Sprintf("skipped %s%s: %s", l.shown(s.first), more, what))
	}
	return notes
}

// remarks adds to an error what was skipped, which may be its cause.
func (l *listing) remarks() string { return strings.Join(append([]string{""}, l.skipNotes()...), "; ") }

// faults names the first few images that could not be read, and counts all.
func (l *listing) faults() error {
	const most = 5
	var named []string
	count := 0
	for _, e := range l.images {
		if e.fault == nil {
			continue
		}
		if count++; count <= most {
			why := e.fault.Error()
			if pathError, ok := errors.AsType[*fs.PathError](e.fault); ok {
				why = "cannot be read: " + pathError.Err.Error()
			}
			named = append(named, l.shown(e.name)+" "+why)
		}
	}
	switch {
	case count == 0:
		return nil
	case count == 1:
		return errors.New(named[0])
	case count > most:
		named = append(named, fmt.Sprintf("and %d more", count-most))
	}
	return fmt.Errorf("%d images are broken: %s", count, strings.Join(named, "; "))
}
