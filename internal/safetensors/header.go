// Package safetensors reads the header of a safetensors file, so that its tensors can be checked first and then read one at a time.
package safetensors

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	// MaxHeaderSize is the limit that the safetensors library sets.
	MaxHeaderSize = 100_000_000
	// MetadataKey is the one key of a header that names no tensor.
	MetadataKey = "__metadata__"
	// prefixSize is the size of the header's length, which starts the file.
	prefixSize = 8
)

// An Entry describes one tensor. Offsets count from the end of the header.
type Entry struct {
	Name    string  `json:"-"`
	DType   string  `json:"dtype"`
	Shape   []int   `json:"shape"`
	Offsets []int64 `json:"data_offsets"`
}

// Size returns the number of bytes that the file has for the tensor.
func (e Entry) Size() int64 { return e.Offsets[1] - e.Offsets[0] }

// A Header lists a file's tensors in the order of their data.
type Header struct {
	Entries  []Entry
	Metadata map[string]string

	data *io.SectionReader
}

// Data returns the bytes of one of the header's entries.
func (h Header) Data(e Entry) *io.SectionReader {
	return io.NewSectionReader(h.data, e.Offsets[0], e.Size())
}

// ReadHeader checks that the entries tile the file. The caller must check that each dtype and shape agree with the entry's size.
func ReadHeader(file *io.SectionReader) (Header, error) {
	size, err := readHeaderSize(file)
	if err != nil {
		return Header{}, err
	}
	entries, metadata, err := decodeHeader(io.NewSectionReader(file, prefixSize, size))
	if err != nil {
		return Header{}, fmt.Errorf("header: %w", err)
	}
	data := io.NewSectionReader(file, prefixSize+size, file.Size()-prefixSize-size)
	end, err := checkCover(entries)
	if err != nil {
		return Header{}, err
	}
	if end != data.Size() {
		return Header{}, fmt.Errorf("the header describes %d bytes of data, but the file has %d", end, data.Size())
	}
	return Header{entries, metadata, data}, nil
}

// ReadStreamHeader is ReadHeader for a stream, with a header of at most limit bytes. The entries' bytes come next in r, so the header has no Data.
func ReadStreamHeader(r io.Reader, limit int64) (Header, error) {
	var size uint64
	if err := binary.Read(r, binary.LittleEndian, &size); err != nil {
		return Header{}, err
	}
	if size > uint64(limit) {
		return Header{}, fmt.Errorf("the header claims %d bytes, over the limit of %d", size, limit)
	}
	var text bytes.Buffer // grows only with what really arrives
	if _, err := io.CopyN(&text, r, int64(size)); err != nil {
		return Header{}, err
	}
	entries, metadata, err := decodeHeader(&text)
	if err != nil {
		return Header{}, fmt.Errorf("header: %w", err)
	}
	_, err = checkCover(entries)
	return Header{Entries: entries, Metadata: metadata}, err
}

func readHeaderSize(file *io.SectionReader) (int64, error) {
	if file.Size() < prefixSize {
		return 0, fmt.Errorf("a file of %d bytes is too short", file.Size())
	}
	var size uint64
	if err := binary.Read(io.NewSectionReader(file, 0, prefixSize), binary.LittleEndian, &size); err != nil {
		return 0, err
	}
	if size > uint64(min(file.Size()-prefixSize, MaxHeaderSize)) {
		return 0, fmt.Errorf("the header claims %d bytes in a file of %d: it is cut, or of another format", size, file.Size())
	}
	return int64(size), nil
}

// decodeHeader goes key by key, as decoding into a map would hide a name that comes twice.
func decodeHeader(r io.Reader) (entries []Entry, metadata map[string]string, err error) {
	decoder := json.NewDecoder(r)
	if token, err := decoder.Token(); err != nil || token != json.Delim('{') {
		return nil, nil, errors.New("not a JSON object")
	}
	seen := map[string]bool{}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return nil, nil, err
		}
		name, _ := token.(string)
		if seen[name] {
			return nil, nil, fmt.Errorf("%q comes twice", name)
		}
		seen[name] = true
		if name == MetadataKey {
			if err := decoder.Decode(&metadata); err != nil {
				return nil, nil, fmt.Errorf("metadata: %w", err)
			}
			continue
		}
		entry, err := decodeEntry(decoder, name)
		if err != nil {
			return nil, nil, fmt.Errorf("tensor %q: %w", name, err)
		}
		entries = append(entries, entry)
	}
	if _, err := decoder.Token(); err != nil {
		return nil, nil, fmt.Errorf("the JSON object does not end: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, nil, errors.New("something follows the JSON object")
	}
	return entries, metadata, nil
}

func decodeEntry(decoder *json.Decoder, name string) (Entry, error) {
	entry := Entry{Name: name}
	if err := decoder.Decode(&entry); err != nil {
		return Entry{}, err
	}
	switch {
	case entry.Shape == nil:
		return Entry{}, errors.New("no shape")
	case len(entry.Offsets) != 2 || entry.Offsets[0] < 0 || entry.Offsets[1] < entry.Offsets[0]:
		return Entry{}, errors.New("data_offsets is not a range")
	}
	return entry, nil
}

// checkCover sorts entries, checks that each starts where the previous one ends, and returns where the last ends.
func checkCover(entries []Entry) (end int64, err error) {
	slices.SortFunc(entries, func(a, b Entry) int { return slices.Compare(a.Offsets, b.Offsets) })
	for _, e := range entries {
		if e.Offsets[0] != end {
			return 0, fmt.Errorf("tensor %q starts at byte %d of the data, not at %d", e.Name, e.Offsets[0], end)
		}
		end = e.Offsets[1]
	}
	return end, nil
}
