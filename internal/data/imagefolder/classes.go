package imagefolder

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/lockstep/lockstep/internal/data"
)

// class returns the name of the root's subfolder that an image is in, or nothing.
func (e entry) class() string {
	folder, _, inFolder := strings.Cut(e.name, "/")
	switch {
	case !inFolder:
		return ""
	case !utf8.ValidString(folder): // A model saves its classes as JSON.
		return strings.Trim(strconv.Quote(folder), `"`)
	}
	return norm.NFC.String(folder)
}

// keepClasses skips the images that lie beside the subfolders. If all of them do, it keeps them and returns false.
func (l *listing) keepClasses() bool {
	if !slices.ContainsFunc(l.images, func(e entry) bool { return e.class() != "" }) {
		return false
	}
	l.images = slices.DeleteFunc(l.images, func(e entry) bool {
		if e.class() == "" {
			l.skip(e.name, noClass)
		}
		return e.class() == ""
	})
	return true
}

func (l *listing) errNoClasses() error {
	return fmt.Errorf("%s has no subfolders with images: put each class's images into a subfolder with that class's name%s", l.shown(""), l.remarks())
}

func (l *listing) classes() (classes []data.ImageClass) {
	for _, e := range l.images {
		if class := e.class(); len(classes) == 0 || classes[len(classes)-1].Name != class {
			classes = append(classes, data.ImageClass{Name: class})
		}
		classes[len(classes)-1].Images++
	}
	return classes
}

// checkClasses refuses a folder that a classifier cannot learn from.
func (l *listing) checkClasses() error {
	switch classes := l.classes(); {
	case len(classes) > 1:
		return nil
	case classes[0].Name == "":
		return l.errNoClasses()
	}
	only, rest, _ := strings.Cut(l.images[0].name, "/")
	hint := ""
	if strings.Contains(rest, "/") {
		hint = "; if the subfolders of that are the classes, give it as the data"
	}
	return fmt.Errorf("a classifier needs two subfolders with images, one for each class, but there is only %s%s%s", l.shown(only), hint, l.remarks())
}

func (l *listing) classNotes() []string {
	notes := l.skipNotes()
	switch {
	case len(l.empty) == 1:
		notes = append(notes, fmt.Sprintf("warning: %s has no image, and is left out", l.shown(l.empty[0])))
	case len(l.empty) > 1:
		notes = append(notes, fmt.Sprintf("warning: %s and %d more subfolders have no image, and are left out", l.shown(l.empty[0]), len(l.empty)-1))
	}
	return notes
}
