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
	"unicode"

	"github.com/lockstep/lockstep/internal/data/cache"
	"github.com/lockstep/lockstep/internal/data/inputfile"
	"github.com/lockstep/lockstep/internal/tokenizer"
)

// cacheVersion must change whenever the same files would give other tokens.
const cacheVersion = 1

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
	tokens, err = e.cached(path, l.files)
	return tokens, notes, err
}

func (e Encoder) cached(text string, paths []string) (*inputfile.File, error) {
	folder, err := cache.For("tokens")
	if err != nil {
		return nil, fmt.Errorf("the tokens of %s need a cache folder: %w", text, err)
	}
	k, p := newKey(e), &cache.Progress{Work: "Tokenising " + text}
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		size, err := io.Copy(io.Discard, k.watch(path, file))
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		p.Total += size
	}
	if file := folder.Find(k.String()); file != nil {
		return file, nil
	}
	return folder.Write(p, func(file *os.File) (string, error) { return e.write(file, paths, p) })
}

// write returns the key of what it has read.
func (e Encoder) write(file io.Writer, paths []string, p *cache.Progress) (string, error) {
	k, width, out := newKey(e), widthOf(e.Tokenizer.Size()), bufio.NewWriterSize(file, 256<<10)
	watch := func(path string, file io.Reader) io.Reader { return io.TeeReader(k.watch(path, file), p) }
	err := e.encodeFiles(paths, watch, func(tokens []int32) error {
		_, err := out.Write(appendTokens(out.AvailableBuffer(), tokens, width))
		return err
	})
	return k.String(), cmp.Or(err, out.Flush())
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
