// Package inputfile reads a job's files, and gives only the bytes that their fingerprints stand for.
//
// A file's time says little about its contents: touch changes one, and an edit may keep the other.
// So the pass that takes the SHA-256 also takes a checksum of each page, which every later read is held to.
package inputfile

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

const (
	// pageBytes keeps a small read cheap, and the checksums to a thousandth of the file's size.
	pageBytes = 4 << 10
	scanBytes = 64 * pageBytes
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// ErrChanged means that a file no longer has the contents that it was fingerprinted with.
var ErrChanged = errors.New("has changed since the run began")

// File is an open file with its fingerprint. It is safe for concurrent use.
type File struct {
	Path   string
	Size   int64
	SHA256 string

	file      *os.File
	checksums []uint32 // by page
}

// Open reads all of the file at path. Its Path is absolute.
func Open(path string) (*File, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// Workers read an input again, and by byte ranges, which a pipe does not allow.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f, err := scan(file, file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return f, nil
}

// Confirm reads an open file, whose first size bytes must have the fingerprint. A job that is made in Go may leave that empty.
func Confirm(file *os.File, size int64, sha256 string) (*File, error) {
	f, err := scan(file, io.NewSectionReader(file, 0, size))
	if err == nil && (f.Size != size || sha256 != "" && f.SHA256 != sha256) {
		return nil, f.changed()
	}
	return f, err
}

// Lazy returns a reader that calls open when it is first read.
func Lazy(open func() (io.ReaderAt, error)) io.ReaderAt { return lazy(sync.OnceValues(open)) }

type lazy func() (io.ReaderAt, error)

func (open lazy) ReadAt(p []byte, offset int64) (int, error) {
	file, err := open()
	if err != nil {
		return 0, err
	}
	return file.ReadAt(p, offset)
}

// scan reads ahead while the SHA-256 is taken, as that is the slow part and cannot be shared out.
func scan(file *os.File, contents io.Reader) (*File, error) {
	const buffers = 4
	f, hash := &File{Path: file.Name(), file: file}, sha256.New()
	full, free := make(chan []byte, buffers), make(chan []byte, buffers)
	var hashing sync.WaitGroup
	hashing.Go(func() {
		for buffer := range full {
			hash.Write(buffer)
			free <- buffer
		}
	})
	var err error
	for err == nil {
		var buffer []byte
		if f.Size < buffers*scanBytes {
			buffer = make([]byte, scanBytes)
		} else {
			buffer = <-free
		}
		var n int
		n, err = io.ReadFull(contents, buffer)
		full <- buffer[:n]
		for page := range slices.Chunk(buffer[:n], pageBytes) {
			f.checksums = append(f.checksums, crc32.Checksum(page, castagnoli))
		}
		f.Size += int64(n)
	}
	close(full)
	hashing.Wait()
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, err
	}
	f.SHA256 = hex.EncodeToString(hash.Sum(nil))
	return f, nil
}

// ReadAt implements [io.ReaderAt]. It fails with [ErrChanged] where a page that it touches has other contents now.
func (f *File) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, fmt.Errorf("%s has no offset %d", f.Path, offset)
	}
	for n < len(p) && err == nil {
		at := offset + int64(n)
		if at >= f.Size {
			return n, io.EOF
		}
		var read int
		if whole := min(int64(len(p)-n), f.Size-at) / pageBytes * pageBytes; at%pageBytes == 0 && whole > 0 {
			read, err = f.readPages(p[n:][:whole], at)
		} else {
			read, err = f.readPartOfPage(p[n:], at)
		}
		n += read
	}
	return n, err
}

func (f *File) readPartOfPage(p []byte, offset int64) (int, error) {
	buffer := pages.Get().(*[pageBytes]byte)
	defer pages.Put(buffer)
	start := offset - offset%pageBytes
	page := buffer[:min(pageBytes, f.Size-start)]
	if _, err := f.readPages(page, start); err != nil {
		return 0, err
	}
	return copy(p, page[offset-start:]), nil
}

var pages = sync.Pool{New: func() any { return new([pageBytes]byte) }}

func (f *File) readPages(p []byte, offset int64) (int, error) {
	if _, err := f.file.ReadAt(p, offset); errors.Is(err, io.EOF) {
		return 0, f.changed()
	} else if err != nil {
		return 0, err
	}
	index := offset / pageBytes
	for page := range slices.Chunk(p, pageBytes) {
		if crc32.Checksum(page, castagnoli) != f.checksums[index] {
			return 0, f.changed()
		}
		index++
	}
	return len(p), nil
}

func (f *File) changed() error { return fmt.Errorf("%s %w", f.Path, ErrChanged) }

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }
