package corpus

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/lockstep/lockstep/internal/data/inputfile"
	"github.com/lockstep/lockstep/internal/tokenizer"
)

const (
	// cacheVersion must change whenever the same files would give other tokens.
	cacheVersion = 1

	// A whole file is named KEY-SHA256.tokens, by what it was made from and by what it holds.
	wholeSuffix   = ".tokens"
	partialSuffix = ".partial"
	// Files that no run has opened for so long are removed. A run that needs one makes it again.
	keepWhole   = 30 * 24 * time.Hour
	keepPartial = time.Hour
)

// Prepare returns the file of the tokens of a file or a folder, and notes for the user. The
// file is in the user's cache folder, unless the text is a plain file whose bytes are its tokens.
func (e Encoder) Prepare(path string) (tokens *inputfile.File, notes []string, err error) {
	l, err := list(path)
	if err != nil {
		return nil, nil, err
	}
	if l.pipe {
		return nil, nil, fmt.Errorf("%s is not a regular file, and a run reads its text more than once", path)
	}
	first, err := sniff(l.files[0])
	if err = cmp.Or(err, inFile(l.files[0], first.check())); err != nil {
		return nil, nil, err
	}
	if notes = l.notes(); first.binary {
		notes = append(notes, fmt.Sprintf("warning: %s holds zero bytes, so it may not be text; it is read as it is", path))
	}
	if len(l.files) == 1 && first.verbatim && e.Tokenizer == tokenizer.Bytes() {
		tokens, err = inputfile.Open(l.files[0])
		return tokens, notes, err
	}
	home, err := os.UserCacheDir()
	if err != nil {
		return nil, nil, fmt.Errorf("the tokens of %s need a cache folder: %w", path, err)
	}
	tokens, err = cache(filepath.Join(home, "lockstep", "tokens")).open(e, path, l.files)
	return tokens, notes, err
}

// A cache is a folder of token files. Several runs may share it, as a file gets its name only when it is whole.
type cache string

func (c cache) open(e Encoder, text string, paths []string) (*inputfile.File, error) {
	k, p := newKey(e), &progress{text: text}
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		size, err := io.Copy(io.Discard, k.watch(path, file))
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		p.total += size
	}
	if file := c.find(k.String()); file != nil {
		return file, nil
	}
	path, err := c.write(e, paths, p)
	if err != nil {
		return nil, err
	}
	return inputfile.Open(path)
}

// find passes over a damaged file, which write then replaces.
func (c cache) find(key string) *inputfile.File {
	entries, _ := os.ReadDir(string(c)) // Writing names any trouble with the folder.
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), key) {
			continue
		}
		file, err := inputfile.Open(filepath.Join(string(c), entry.Name()))
		if err != nil {
			continue
		}
		if entry.Name() == key+"-"+file.SHA256+wholeSuffix {
			_ = os.Chtimes(file.Path, time.Time{}, time.Now()) // at worst it is removed early
			return file
		}
		_ = file.Close() // only read
	}
	return nil
}

// write takes the key anew from the bytes that it tokenises, as a file may have been edited since it was looked up.
func (c cache) write(e Encoder, paths []string, p *progress) (path string, err error) {
	c.trim()
	if err := os.MkdirAll(string(c), 0o700); err != nil {
		return "", fmt.Errorf("the cache of tokens: %w", err)
	}
	file, err := createPartial(string(c), p)
	if err != nil {
		return "", fmt.Errorf("the cache of tokens: %w", err)
	}
	defer removePartial(file.Name())
	k, contents, width := newKey(e), sha256.New(), widthOf(e.Tokenizer.Size())
	out := bufio.NewWriterSize(io.MultiWriter(file, contents), 256<<10)
	watch := func(path string, file io.Reader) io.Reader { return io.TeeReader(k.watch(path, file), p) }
	err = e.encodeFiles(paths, watch, func(tokens []int32) error {
		_, err := out.Write(appendTokens(out.AvailableBuffer(), tokens, width))
		return err
	})
	if err = cmp.Or(err, out.Flush(), file.Close()); err != nil {
		return "", err
	}
	path = filepath.Join(string(c), fmt.Sprintf("%s-%x%s", k, contents.Sum(nil), wholeSuffix))
	return path, os.Rename(file.Name(), path)
}

// trim only saves space, so it ignores errors.
func (c cache) trim() {
	entries, _ := os.ReadDir(string(c))
	for _, entry := range entries {
		keep, ours := map[string]time.Duration{wholeSuffix: keepWhole, partialSuffix: keepPartial}[filepath.Ext(entry.Name())]
		if info, err := entry.Info(); ours && err == nil && time.Since(info.ModTime()) > keep {
			_ = os.Remove(filepath.Join(string(c), entry.Name()))
		}
	}
}

// A key is the hash of all that decides a text's tokens.
type key struct{ earlier, file hash.Hash }

func newKey(e Encoder) key {
	k := key{sha256.New(), sha256.New()}
	_, _ = fmt.Fprintln(k.earlier, cacheVersion, unicode.Version, e.Separator, sha256.Sum256(e.Tokenizer.JSON())) // A hash takes everything.
	return k
}

// watch adds what is read from the next file to the key.
func (k key) watch(path string, file io.Reader) io.Reader {
	_, _ = fmt.Fprintf(k.earlier, "%x %t\n", k.file.Sum(nil), jsonName.MatchString(path))
	k.file.Reset()
	return io.TeeReader(file, k.file)
}

func (k key) String() string {
	return fmt.Sprintf("%.16x", sha256.Sum256(k.file.Sum(k.earlier.Sum(nil))))
}
