package corpus

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/internal/runfolder"
)

// A listing has the files of a text in the order in which they are read.
type listing struct {
	files []string
	// skipped has the paths of what a folder holds besides.
	skipped []string
	// pipe is whether the one file can be read only once.
	pipe bool
}

func list(path string) (l listing, err error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return listing{}, err
	case !info.IsDir():
		return listing{files: []string{path}, pipe: !info.Mode().IsRegular()}, nil
	}
	if err = l.addFolder(path); err == nil && len(l.files) == 0 {
		err = fmt.Errorf("the folder %s holds no text file", path)
	}
	return l, err
}

// addFolder follows a link to a file, but not one to a folder, which could lead in a circle.
func (l *listing) addFolder(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch {
		case strings.HasPrefix(entry.Name(), "."), runfolder.Is(path): // A run may lie among its own texts, and must not change them.
			l.skipped = append(l.skipped, path)
		case entry.IsDir():
			err = l.addFolder(path)
		default:
			err = l.addFile(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *listing) addFile(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	c := content{binary: true}
	if info.Mode().IsRegular() {
		if c, err = sniff(path); err != nil {
			return err
		}
	}
	if c.binary {
		l.skipped = append(l.skipped, path)
	} else {
		l.files = append(l.files, path)
	}
	return nil
}

// sniff says what a file holds. The content cannot be read.
func sniff(path string) (content, error) {
	file, err := os.Open(path)
	if err != nil {
		return content{}, err
	}
	defer func() { _ = file.Close() }() // only read
	c, err := openContent(file, path)
	return c, inFile(path, err)
}

func (l listing) notes() []string {
	switch len(l.skipped) {
	case 0:
		return nil
	case 1:
		return []string{fmt.Sprintf("skipped %s, which is hidden or not text", l.skipped[0])}
	}
	return []string{fmt.Sprintf("skipped %s and %d more that are hidden or not text", l.skipped[0], len(l.skipped)-1)}
}

// inFile puts a file's name before an error, if there is one.
func inFile(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, explain(err))
}
