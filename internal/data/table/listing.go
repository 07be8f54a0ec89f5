package table

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/internal/runfolder"
)

// maxFiles keeps a run, which holds its files open, within what systems allow.
const maxFiles = 10_000

var (
	// clearName matches the files that are tables beyond doubt.
	clearName = regexp.MustCompile(`(?i)\.([ctp]sv|jsonl|ndjson|parquet|parq|pq)(\.gz)?$`)
	// possibleName matches those that a folder of tables may have besides, such as part-00000.
	possibleName = regexp.MustCompile(`(?i)(^[^.]*|\.(txt|tab|dat|data|json|\d+))(\.gz)?$`)
	readmeName   = regexp.MustCompile(`(?i)^(readme|licen[cs]e)\b`)
)

// HasName reports whether a file is named as a table.
func HasName(path string) bool { return clearName.MatchString(path) }

// A Listing is the files of a table, in the order of their names.
type Listing struct {
	Parts []Part
	// skipped has what the folders hold besides.
	skipped []string
}

// A Part is a file, with its [File.Partition].
type Part struct{ Path, Partition string }

// IsPattern reports whether a path stands for the files that match it, as no file has that very name.
func IsPattern(path string) bool {
	_, err := os.Lstat(path)
	return err != nil && strings.ContainsAny(path, "*?[") && !hasWildcardOnlyInFolders(path)
}

// hasWildcardOnlyInFolders is true for a missing file in a folder with a name such as "data [old]".
func hasWildcardOnlyInFolders(path string) bool {
	_, pattern := splitPattern(path)
	return !strings.ContainsAny(pattern, "*?[")
}

// splitPattern returns the longest folder of a path that exists, and the rest with slashes.
func splitPattern(path string) (folder, pattern string) {
	for folder = path; ; folder = filepath.Dir(folder) {
		if _, err := os.Lstat(folder); err == nil || folder == filepath.Dir(folder) {
			rest, _ := filepath.Rel(folder, path) // The folder is a part of the path.
			return folder, filepath.ToSlash(rest)
		}
	}
}

// List takes files, folders and patterns. It leaves the faults of a file to whoever opens it.
func List(paths []string) (l Listing, err error) {
	for _, path := range paths {
		before := len(l.Parts)
		switch info, statErr := os.Stat(path); {
		case IsPattern(path):
			if err = l.addMatches(path); err == nil && len(l.Parts) == before {
				err = fmt.Errorf("no table matches %s", jobkey.Printable(path))
			}
		case statErr == nil && info.IsDir():
			if err = l.addFolder(path, ""); err == nil && len(l.Parts) == before {
				err = fmt.Errorf("the folder %s %w", jobkey.Printable(path), ErrNoTable)
			}
		default:
			l.Parts = append(l.Parts, Part{Path: path})
		}
		if err != nil {
			return Listing{}, err
		}
	}
	slices.SortFunc(l.Parts, func(a, b Part) int { return strings.Compare(sortKey(a.Path), sortKey(b.Path)) })
	for i := 1; i < len(l.Parts); i++ {
		if sortKey(l.Parts[i].Path) == sortKey(l.Parts[i-1].Path) {
			return Listing{}, fmt.Errorf("%s is named twice", jobkey.Printable(l.Parts[i].Path))
		}
	}
	if len(l.Parts) > maxFiles {
		return Listing{}, errTooManyFiles
	}
	return l, nil
}

// ErrNoTable is the fault of a folder that holds other things.
var ErrNoTable = errors.New("holds no table: no file of CSV, JSON Lines or Parquet")

var errTooManyFiles = fmt.Errorf("the table has more than %d files, the limit; join some", maxFiles)

// sortKey is the same on every system, and however the path was given.
func sortKey(path string) string {
	whole, _ := filepath.Abs(path) // Without a working folder, opening the file fails.
	return filepath.ToSlash(whole)
}

func isHidden(name string) bool { return strings.IndexAny(name, "_.") == 0 }

func (l *Listing) addMatches(path string) error {
	folder, pattern := splitPattern(path)
	if strings.Contains(pattern, "**") {
		return fmt.Errorf("%s: a pattern cannot have **; name the folder, whose subfolders are read too", jobkey.Printable(path))
	}
	matches, err := fs.Glob(os.DirFS(folder), pattern)
	if err != nil {
		return fmt.Errorf("%s: %w", jobkey.Printable(path), err)
	}
	for _, match := range matches {
		names, path := strings.Split(match, "/"), filepath.Join(folder, filepath.FromSlash(match))
		info, err := os.Stat(path)
		switch {
		case slices.ContainsFunc(names, isHidden):
			l.skipped = append(l.skipped, path)
			continue
		case err != nil:
		case info.IsDir():
			err = l.addFolder(path, partitionOf(names...))
		default:
			l.Parts = append(l.Parts, Part{path, partitionOf(names[:len(names)-1]...)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// partitionOf joins the folders that are named as in "year=2024".
func partitionOf(folders ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(folders), func(name string) bool { return strings.Index(name, "=") < 1 }), "/")
}

// addFolder follows a link to a file, but not one to a folder, which could lead in a circle.
func (l *Listing) addFolder(folder, partition string) error {
	if runfolder.Is(folder) { // A run may lie among its own tables, and must not change them.
		l.skipped = append(l.skipped, folder)
		return nil
	}
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(folder, entry.Name())
		info, statErr := os.Stat(path)
		switch {
		case err != nil:
		case len(l.Parts) > maxFiles:
			err = errTooManyFiles
		case entry.IsDir() && !isHidden(name):
			err = l.addFolder(path, partitionOf(partition, name))
		case isHidden(name), statErr == nil && info.IsDir(), !HasName(name) && (!possibleName.MatchString(name) || readmeName.MatchString(name)):
			l.skipped = append(l.skipped, path)
		default:
			l.Parts, err = append(l.Parts, Part{path, partition}), statErr
		}
	}
	return err
}

// Notes say how many files there are, and what was skipped.
func (l Listing) Notes() (notes []string) {
	if n := len(l.Parts); n > 1 {
		notes = append(notes, fmt.Sprintf("%d files are one table, in the order of their names: from %s to %s", n, l.Parts[0].Path, l.Parts[n-1].Path))
	}
	if n := len(l.skipped); n > 0 {
		notes = append(notes, fmt.Sprintf(`skipped %s, such as %s: a name that starts with "_" or ".", or is not that of a table`, cell.Count(n, "file"), l.skipped[0]))
	}
	return notes
}
