// Package cache keeps what is made once from a user's files, such as the tokens of a text, in the user's cache folder.
//
// Several runs may share the cache, as a file gets its name only when it is whole.
package cache

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/data/inputfile"
)

const (
	partialSuffix = ".partial"
	// Files that no run has opened for so long are removed. A run that needs one makes it again.
	keepWhole   = 30 * 24 * time.Hour
	keepPartial = time.Hour
	// Each seed and each change of a key under [data] encodes a table anew, so the rows that were used longest ago give way sooner.
	keepRowBytes = 20 << 30
)

// A Folder holds one kind of file. One that is a job's input is named KEY-SHA256.KIND, by what it was made from and by what it holds.
type Folder struct{ path, kind string }

// For returns the folder for a kind of file, such as "tokens".
func For(kind string) (Folder, error) {
	home, err := os.UserCacheDir()
	return Folder{filepath.Join(home, "lockstep", kind), kind}, err
}

func (f Folder) name(key, sha256 string) string { return key + "-" + sha256 + "." + f.kind }

// Find returns nil if the key has no file. It passes over a damaged one, which [Folder.Write] then replaces.
func (f Folder) Find(key string) *inputfile.File {
	entries, _ := os.ReadDir(f.path) // Writing names any trouble with the folder.
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), key) {
			continue
		}
		file, err := inputfile.Open(filepath.Join(f.path, entry.Name()))
		if err != nil {
			continue
		}
		if entry.Name() == f.name(key, file.SHA256) {
			_ = os.Chtimes(file.Path, time.Time{}, time.Now()) // at worst it is removed early
			return file
		}
		_ = file.Close() // only read
	}
	return nil
}

// Write adds the file that fill writes. Fill takes the key anew from
// the bytes that it reads, as those may have been edited since the key was looked up.
func (f Folder) Write(p *Progress, fill func(*os.File) (key string, err error)) (*inputfile.File, error) {
	defer p.Show()()
	f.trim()
	file, err := createPartial(f.path)
	if err != nil {
		return nil, fmt.Errorf("the cache of %s: %w", f.kind, err)
	}
	defer removePartial(file.Name())
	contents := sha256.New()
	key, err := fill(file)
	if err == nil {
		_, err = io.Copy(contents, io.NewSectionReader(file, 0, math.MaxInt64))
	}
	if err = cmp.Or(err, file.Close()); err != nil {
		return nil, err
	}
	path := filepath.Join(f.path, f.name(key, fmt.Sprintf("%x", contents.Sum(nil))))
	if err := os.Rename(file.Name(), path); err != nil {
		return nil, err
	}
	return inputfile.Open(path)
}

// trim only saves space, so it ignores errors.
func (f Folder) trim() {
	entries, _ := os.ReadDir(f.path)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	rowBytes := int64(0)
	for _, file := range files {
		ending, age := filepath.Ext(file.Name()), time.Since(file.ModTime())
		keep, ours := map[string]time.Duration{"." + f.kind: keepWhole, partialSuffix: keepPartial}[ending]
		if ending == "."+rowsKind {
			if rowBytes += file.Size(); rowBytes > keepRowBytes {
				keep = keepPartial // A run that has just begun has workers yet to start.
			}
		}
		if ours && age > keep {
			_ = os.Remove(filepath.Join(f.path, file.Name()))
		}
	}
}
