package tensorio

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/lockstep/lockstep/tensor"
)

// ReadSafetensors reads the file of size bytes in r. Each tensor gets memory of its own.
func ReadSafetensors(r io.ReaderAt, size int64) (Safetensors, error) {
	contents, err := readSafetensors(io.NewSectionReader(r, 0, max(size, 0)))
	if err != nil {
		return Safetensors{}, fmt.Errorf("safetensors: %w", err)
	}
	return contents, nil
}

func readSafetensors(file *io.SectionReader) (Safetensors, error) {
	headerSize, err := readHeaderSize(file)
	if err != nil {
		return Safetensors{}, err
	}
	spans, metadata, err := readHeader(io.NewSectionReader(file, prefixSize, headerSize))
	if err != nil {
		return Safetensors{}, fmt.Errorf("header: %w", err)
	}
	start := prefixSize + headerSize
	if err := checkCover(spans, file.Size()-start); err != nil {
		return Safetensors{}, err
	}
	tensors := make(map[string]tensor.Tensor, len(spans))
	for _, s := range spans {
		if tensors[s.name], err = s.read(io.NewSectionReader(file, start+s.from, s.to-s.from)); err != nil {
			return Safetensors{}, fmt.Errorf("tensor %q: %w", s.name, err)
		}
	}
	return Safetensors{Tensors: tensors, Metadata: metadata}, nil
}

func readHeaderSize(file *io.SectionReader) (int64, error) {
	if file.Size() < prefixSize {
		return 0, fmt.Errorf("a file of %d bytes is too short", file.Size())
	}
	var size uint64
	if err := binary.Read(file, binary.LittleEndian, &size); err != nil {
		return 0, err
	}
	if size > uint64(min(file.Size()-prefixSize, maxHeaderSize)) {
		return 0, fmt.Errorf("the header claims %d bytes in a file of %d: it is cut, or of another format", size, file.Size())
	}
	return int64(size), nil
}

// readHeader goes key by key, as decoding into a map would hide a name that comes twice.
func readHeader(r io.Reader) (spans []span, metadata map[string]string, err error) {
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
		if name == metadataKey {
			if err := decoder.Decode(&metadata); err != nil {
				return nil, nil, fmt.Errorf("metadata: %w", err)
			}
			continue
		}
		s, err := decodeSpan(decoder, name)
		if err != nil {
			return nil, nil, fmt.Errorf("tensor %q: %w", name, err)
		}
		spans = append(spans, s)
	}
	if _, err := decoder.Token(); err != nil {
		return nil, nil, fmt.Errorf("the JSON object does not end: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, nil, errors.New("something follows the JSON object")
	}
	return spans, metadata, nil
}

// span is a header entry whose shape agrees with its byte range.
type span struct {
	name     string
	dtype    tensor.DType
	dims     []int
	from, to int64
}

func decodeSpan(decoder *json.Decoder, name string) (span, error) {
	var entry headerEntry
	if err := decoder.Decode(&entry); err != nil {
		return span{}, err
	}
	dtype, known := dtypeIn(dtypeNames, entry.DType)
	switch {
	case !known:
		return span{}, fmt.Errorf("dtype %.20q is not supported", entry.DType)
	case entry.Shape == nil:
		return span{}, errors.New("no shape")
	case len(entry.Offsets) != 2 || entry.Offsets[0] < 0 || entry.Offsets[1] < entry.Offsets[0]:
		return span{}, errors.New("data_offsets is not a range")
	}
	s := span{name, dtype, entry.Shape, entry.Offsets[0], entry.Offsets[1]}
	size, err := byteSize(dtype, s.dims)
	if err != nil {
		return span{}, err
	}
	if int64(size) != s.to-s.from {
		return span{}, fmt.Errorf("%v of shape %v needs %d bytes, but has %d", dtype, s.dims, size, s.to-s.from)
	}
	return s, nil
}

// checkCover sorts spans, and checks that they tile the data. So together they are no larger than the file.
func checkCover(spans []span, size int64) error {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to)) })
	var end int64
	for _, s := range spans {
		if s.from != end {
			return fmt.Errorf("tensor %q starts at byte %d of the data, not at %d", s.name, s.from, end)
		}
		end = s.to
	}
	if end != size {
		return fmt.Errorf("the header describes %d bytes of data, but the file has %d", end, size)
	}
	return nil
}

func (s span) read(r io.Reader) (tensor.Tensor, error) {
	t, err := tensor.Zeros(s.dtype, s.dims...)
	if err != nil {
		return tensor.Tensor{}, err
	}
	if _, err := io.ReadFull(r, t.Bytes()); err != nil {
		return tensor.Tensor{}, err
	}
	return t, checkBools(s.dtype, t.Bytes())
}
