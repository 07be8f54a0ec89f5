package tensorio

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/lockstep/lockstep/internal/safetensors"
)

// WriteSafetensors writes contents to w one tensor at a time, copying only those that are not
// contiguous. The same contents always give the same bytes.
func WriteSafetensors(w io.Writer, contents Safetensors) error {
	// Wider elements come first, so that every tensor is aligned for readers that map the file.
	names := sortedKeys(contents.Tensors)
	slices.SortStableFunc(names, func(a, b string) int {
		return contents.Tensors[b].DType().Size() - contents.Tensors[a].DType().Size()
	})
	header, err := encodeHeader(contents, names)
	if err != nil {
		return fmt.Errorf("safetensors: %w", err)
	}
	if _, err := w.Write(header); err != nil {
		return err
	}
	for _, name := range names {
		if err := writeElements(w, contents.Tensors[name]); err != nil {
			return err
		}
	}
	return nil
}

func encodeHeader(contents Safetensors, names []string) ([]byte, error) {
	fields := make(map[string]any, len(names)+1)
	for key, value := range contents.Metadata {
		if !utf8.ValidString(key) || !utf8.ValidString(value) {
			return nil, fmt.Errorf("metadata %q is not UTF-8", key)
		}
		fields[safetensors.MetadataKey] = contents.Metadata
	}
	var offset int64
	for _, name := range names {
		t := contents.Tensors[name]
		if name == safetensors.MetadataKey || !utf8.ValidString(name) {
			return nil, fmt.Errorf("a tensor cannot be named %q", name)
		}
		if !t.Valid() {
			return nil, fmt.Errorf("tensor %q is the zero Tensor", name)
		}
		end := offset + int64(t.Len())*int64(t.DType().Size())
		fields[name] = safetensors.Entry{DType: safetensors.DTypeName(t.DType()), Shape: append([]int{}, t.Dims()...), Offsets: []int64{offset, end}}
		offset = end
	}
	text, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	for len(text)%8 != 0 {
		text = append(text, ' ')
	}
	if len(text) > safetensors.MaxHeaderSize {
		return nil, fmt.Errorf("the header has %d bytes, over the limit of %d", len(text), safetensors.MaxHeaderSize)
	}
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...), nil
}
