package cache

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"unsafe"

	"github.com/edsrzf/mmap-go"
)

// A Number is what a list on disk can hold.
type Number interface {
	bool | byte | int32 | int64 | uint64 | float32 | float64
}

func bytesOf[T Number](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}

func valuesOf[T Number](bytes []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(bytes))), len(bytes)/int(unsafe.Sizeof(*new(T))))
}

// createUnnamed returns a file that is gone once it is closed. Where an open file cannot be removed, a later run trims it.
func createUnnamed() (*os.File, error) {
	folder, err := For(rowsKind)
	if err == nil {
		err = os.MkdirAll(folder.path, 0o700)
	}
	if err != nil {
		folder.path = os.TempDir()
	}
	file, err := os.CreateTemp(folder.path, "*"+partialSuffix)
	if err == nil {
		_ = os.Remove(file.Name())
	}
	return file, err
}

// Spool copies content to a temporary file, which lasts until the result is garbage.
func Spool(content io.Reader) (*io.SectionReader, error) {
	file, err := createUnnamed()
	if err != nil {
		return nil, fmt.Errorf("unpacking it needs a temporary file: %w", err)
	}
	size, err := io.Copy(file, content)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return io.NewSectionReader(file, 0, size), nil
}

// maxHeldScratch is the size above which a list is worth a file.
const maxHeldScratch = 4 << 20

// A Scratch lends lists with an entry for each row. Long ones lie in temporary files, so that
// the system can take their memory back. They last until the Scratch is released, or is garbage.
type Scratch struct{ mappings []*mapping }

// Zeros returns a new list. Where no file can be had, it is in memory.
func Zeros[T Number](s *Scratch, length int) []T {
	if size := int64(length) * int64(unsafe.Sizeof(*new(T))); size > maxHeldScratch {
		if m, err := mapZeros(size); err == nil {
			s.mappings = append(s.mappings, m)
			return valuesOf[T](m.bytes)
		}
	}
	return make([]T, length)
}

func mapZeros(size int64) (*mapping, error) {
	file, err := createUnnamed()
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // The mapping outlives it.
	// With holes in the file, a full disk would show only as a fault in some later access.
	zeros := make([]byte, 256<<10)
	for left := size; left > 0; left -= int64(len(zeros)) {
		if _, err := file.Write(zeros[:min(left, int64(len(zeros)))]); err != nil {
			return nil, err
		}
	}
	return newMapping(file, mmap.RDWR)
}

// Release ends the life of all the lists.
func (s *Scratch) Release() {
	for _, m := range s.mappings {
		m.cleanup.Stop()
		unmap(m.bytes)
	}
	s.mappings = nil
}

// A mapping is a whole file in memory, until the mapping is garbage. A slice of its bytes does not keep it alive.
type mapping struct {
	bytes   mmap.MMap
	cleanup runtime.Cleanup
}

func newMapping(file *os.File, access int) (*mapping, error) {
	bytes, err := mmap.Map(file, access, 0)
	if err != nil {
		return nil, err
	}
	m := &mapping{bytes: bytes}
	m.cleanup = runtime.AddCleanup(m, unmap, bytes)
	return m, nil
}

func unmap(bytes mmap.MMap) { _ = bytes.Unmap() } // It fails only for what is not mapped.
