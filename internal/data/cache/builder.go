package cache

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
)

const (
	// maxHeld keeps an entry in memory where a file would save little.
	maxHeld = 8 << 20
	// maxHeldInTrouble bounds an entry that the cache cannot take.
	maxHeldInTrouble = 4 << 30
)

// A Builder takes the lists of an entry, piece by piece.
type Builder struct {
	folder  Folder
	lists   []growingList
	held    int64 // bytes in memory
	limit   int64 // on those
	onDisk  bool
	trouble error // with the cache, in an earlier try
	err     error
}

type growingList struct {
	extent
	held []byte
	file *os.File // a partial file. That of the first list becomes the entry's.
	out  *bufio.Writer
}

// Build makes an entry of so many lists, and keeps it in the cache if it is large. Fill returns the entry's key.
// A cache that is missing or full need not stop a run, so fill is then called again, for an entry in memory.
func Build(lists int, fill func(*Builder) (key string, err error)) (*Entry, error) {
	return build(lists, maxHeld, fill)
}

// Keep is [Build] for one list that is worth keeping however small it is. It only saves time, so it ignores errors.
func Keep(key string, content []byte) {
	_, _ = build(1, 0, func(b *Builder) (string, error) { return key, Append(b, 0, content) })
}

func build(lists int, limit int64, fill func(*Builder) (string, error)) (*Entry, error) {
	b := &Builder{lists: make([]growingList, lists), limit: limit}
	entry, err := b.run(fill)
	if b.err != nil {
		b = &Builder{lists: make([]growingList, lists), limit: maxHeldInTrouble, trouble: b.err}
		entry, err = b.run(fill)
	}
	return entry, err
}

func (b *Builder) run(fill func(*Builder) (string, error)) (*Entry, error) {
	defer b.removeFiles()
	key, err := fill(b)
	if err != nil {
		return nil, err
	}
	if b.onDisk {
		var entry *Entry
		entry, b.err = b.finishFile(key)
		return entry, b.err
	}
	entry := &Entry{Trouble: b.trouble}
	for _, list := range b.lists {
		entry.lists = append(entry.lists, list.held)
	}
	return entry, nil
}

// Append adds values to one of the lists.
func Append[T Number](b *Builder, list int, values []T) error {
	bytes, l := bytesOf(values), &b.lists[list]
	l.Size += int64(len(bytes))
	if b.held += int64(len(bytes)); b.held > b.limit && !b.onDisk {
		if b.trouble != nil {
			return fmt.Errorf("its rows take more than %d GiB, so they need room in the cache folder: %w", maxHeldInTrouble>>30, b.trouble)
		}
		b.err = b.moveToDisk()
	}
	switch {
	case b.err != nil:
	case b.onDisk:
		b.err = l.write(bytes)
	default:
		l.held = append(l.held, bytes...)
	}
	return b.err
}

func (l *growingList) write(bytes []byte) error {
	l.Checksum = crc32.Update(l.Checksum, castagnoli, bytes)
	_, err := l.out.Write(bytes)
	return err
}

func (b *Builder) moveToDisk() (err error) {
	b.onDisk = true
	if b.folder, err = For(rowsKind); err != nil {
		return err
	}
	b.folder.trim()
	for i := range b.lists {
		l := &b.lists[i]
		if l.file, err = createPartial(b.folder.path); err != nil {
			return err
		}
		l.out = bufio.NewWriterSize(l.file, 64<<10)
		if err := l.write(l.held); err != nil {
			return err
		}
		l.held = nil
	}
	return nil
}

// finishFile puts the other lists behind the first, and gives the file its name. The checksums stand in for a sync.
func (b *Builder) finishFile(key string) (*Entry, error) {
	x, first, end := index{Key: key}, &b.lists[0], int64(0)
	for i := range b.lists {
		l := &b.lists[i]
		l.Start = (end + listAlignment - 1) / listAlignment * listAlignment
		err := l.out.Flush()
		if err == nil && l != first {
			_, err = io.Copy(io.NewOffsetWriter(first.file, l.Start), io.NewSectionReader(l.file, 0, l.Size))
		}
		if err != nil {
			return nil, err
		}
		x.Lists, end = append(x.Lists, l.extent), l.Start+l.Size
	}
	text, err := json.Marshal(x)
	if err == nil {
		_, err = first.file.WriteAt(binary.LittleEndian.AppendUint64(text, uint64(len(text))), end)
	}
	path := b.folder.entryPath(key)
	if err = cmp.Or(err, first.file.Close()); err == nil {
		err = os.Rename(first.file.Name(), path)
	}
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // The mapping outlives it.
	if found, ok := readIndex(file); !ok || !slices.Equal(found.Lists, x.Lists) {
		return nil, fmt.Errorf("%s was replaced by other rows", path)
	}
	return x.mapEntry(file)
}

func (b *Builder) removeFiles() {
	for _, l := range b.lists {
		if l.file != nil {
			_ = l.file.Close() // The one that counts has been closed, and its error seen.
			removePartial(l.file.Name())
		}
	}
}
