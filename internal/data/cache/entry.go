package cache

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/edsrzf/mmap-go"
)

const (
	rowsKind = "rows"
	// Each list of an entry starts at a multiple of listAlignment.
	listAlignment    = 64
	indexLengthBytes = 8
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// An Entry is some lists of numbers, such as the features and the labels of a table.
// A large one is a file that is mapped, so that all processes of a machine share its memory.
type Entry struct {
	lists   [][]byte
	mapping *mapping // nil for an entry in memory
	path    string
	// Trouble says why a large entry is in memory.
	Trouble error
}

// An index ends an entry's file, as JSON that is followed by its length.
type index struct {
	Key   string
	Lists []extent
}

type extent struct {
	Start, Size int64
	Checksum    uint32
}

// List returns one of the entry's lists. It lasts only as long as the entry is no garbage.
func List[T Number](e *Entry, list int) []T { return valuesOf[T](e.lists[list]) }

// IsMapped reports whether the entry is in the cache.
func (e *Entry) IsMapped() bool { return e.mapping != nil }

// Read calls a function that reads the lists. It keeps them alive, and turns the fault of a file that cannot be read into an error.
func (e *Entry) Read(read func()) (err error) {
	defer runtime.KeepAlive(e)
	if e.IsMapped() {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		defer func() {
			cause := recover()
			if _, isFault := cause.(interface{ Addr() uintptr }); isFault {
				err = fmt.Errorf("the cache's %s was cut short while in use, or its disk has failed", e.path)
			} else if cause != nil {
				panic(cause)
			}
		}()
	}
	read()
	return nil
}

func (f Folder) entryPath(key string) string { return filepath.Join(f.path, key+"."+f.kind) }

// Open returns nil if the key has no entry. It passes over a damaged one, which [Build] then replaces.
func Open(key string) *Entry {
	folder, err := For(rowsKind)
	if err != nil {
		return nil
	}
	file, err := os.Open(folder.entryPath(key))
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }() // The mapping outlives it.
	x, ok := readIndex(file)
	if !ok || x.Key != key || !x.holdsFor(file) {
		return nil
	}
	_ = os.Chtimes(file.Name(), time.Time{}, time.Now()) // at worst it is removed early
	entry, _ := x.mapEntry(file)                         // Building names any trouble.
	return entry
}

func readIndex(file *os.File) (x index, ok bool) {
	const longest = 1 << 16
	info, err := file.Stat()
	if err != nil {
		return x, false
	}
	end, length := info.Size()-indexLengthBytes, make([]byte, indexLengthBytes)
	if _, err := file.ReadAt(length, end); err != nil {
		return x, false
	}
	size := int64(min(binary.LittleEndian.Uint64(length), longest))
	return x, json.NewDecoder(io.NewSectionReader(file, end-size, size)).Decode(&x) == nil
}

// holdsFor reads the file and not its mapping, which would count all of it among the memory of the process.
func (x index) holdsFor(file *os.File) bool {
	buffer := make([]byte, 256<<10)
	for _, list := range x.Lists {
		sum := crc32.New(castagnoli)
		size, err := io.CopyBuffer(sum, io.NewSectionReader(file, list.Start, list.Size), buffer)
		if err != nil || size != list.Size || sum.Sum32() != list.Checksum {
			return false
		}
	}
	return true
}

func (x index) mapEntry(file *os.File) (*Entry, error) {
	m, err := newMapping(file, mmap.RDONLY)
	if err != nil {
		return nil, err
	}
	adviseRandom(m.bytes)
	e := &Entry{mapping: m, path: file.Name()}
	for _, list := range x.Lists {
		e.lists = append(e.lists, m.bytes[list.Start:][:list.Size:list.Size])
	}
	return e, nil
}
