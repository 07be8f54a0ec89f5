package checkpointfile

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/safetensors"
	"github.com/lockstep/lockstep/tensor"
)

const (
	// maxHeaderSize is enough for a program's largest state: each name comes twice, and JSON may need six bytes for one.
	maxHeaderSize = protocol.MaxTensors * (2*6*protocol.MaxNameLength + 512)
	copyBuffer    = 256 << 10
)

// A StreamError means that a reader failed or ended early, or that its bytes are no checkpoint.
type StreamError struct{ Err error }

func (e *StreamError) Error() string { return "reading a copy of the state: " + e.Err.Error() }
func (e *StreamError) Unwrap() error { return e.Err }

func streamError(err error) error {
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return &StreamError{err}
}

// A MismatchError means that a checkpoint has other tensors, dtypes or shapes than the program's state.
type MismatchError struct{ reason string }

func (e *MismatchError) Error() string { return e.reason }

// ReadInto reads one file from r straight into the state's contiguous tensors, and reads no byte beyond it.
// After a [*MismatchError] the state is unchanged, and only the header has been read. After a [*StreamError] a part may be overwritten.
func ReadInto(r io.Reader, state map[string]tensor.Tensor) (step int64, err error) {
	h, err := readHeader(r)
	if err != nil {
		return 0, streamError(err)
	}
	if err := h.checkFits(state); err != nil {
		return 0, err
	}
	for _, entry := range h.Entries {
		data := state[entry.Name].Bytes()
		if err := readElements(r, h.dtypes[entry.Name], data); err != nil {
			return 0, err
		}
	}
	return h.step, nil
}

// Contents describes a checkpoint.
type Contents struct {
	Step int64
	// Digest has the [Hash] of each tensor.
	Digest protocol.Digest
}

// Copy checks one file from r while it passes to w, and reads no byte beyond it. An error is w's own, or a [*StreamError].
func Copy(w io.Writer, r io.Reader) (Contents, error) {
	var headerBytes strings.Builder
	h, err := readHeader(io.TeeReader(r, &headerBytes))
	if err != nil {
		return Contents{}, streamError(err)
	}
	if _, err := io.WriteString(w, headerBytes.String()); err != nil {
		return Contents{}, err
	}
	digest := make(protocol.Digest, 0, len(h.Entries))
	buffer := make([]byte, copyBuffer)
	for _, entry := range h.Entries {
		dtype, hash := h.dtypes[entry.Name], xxhash.New()
		out := io.MultiWriter(hash, w)
		for left := entry.Size(); left > 0; left -= copyBuffer {
			piece := buffer[:min(left, copyBuffer)]
			if err := readElements(r, dtype, piece); err != nil {
				return Contents{}, err
			}
			if _, err := out.Write(piece); err != nil {
				return Contents{}, err
			}
		}
		digest = append(digest, hashWithType(entry.Name, hash.Sum64(), dtype, entry.Shape))
	}
	slices.SortFunc(digest, func(a, b protocol.Hash) int { return strings.Compare(a.Name, b.Name) })
	return Contents{Step: h.step, Digest: digest}, nil
}

// readElements fills data, and leaves no byte there that Go cannot take for a bool.
func readElements(r io.Reader, dtype tensor.DType, data []byte) error {
	_, err := io.ReadFull(r, data)
	if dtype == tensor.Bool && slices.ContainsFunc(data, func(b byte) bool { return b > 1 }) {
		clear(data)
		err = errors.Join(err, errors.New("a bool is neither 0 nor 1"))
	}
	if err != nil {
		return streamError(err)
	}
	return nil
}

type header struct {
	safetensors.Header
	step   int64
	dtypes map[string]tensor.DType
}

// readHeader accepts only a header whose tensors can all be loaded.
func readHeader(r io.Reader) (h header, err error) {
	if h.Header, err = safetensors.ReadStreamHeader(r, maxHeaderSize); err != nil {
		return header{}, err
	}
	if h.step, err = strconv.ParseInt(h.Metadata[stepMetadata], 10, 64); err != nil || h.step < 0 {
		return header{}, fmt.Errorf("%.20q is not a step", h.Metadata[stepMetadata])
	}
	h.dtypes = make(map[string]tensor.DType, len(h.Entries))
	for _, entry := range h.Entries {
		dtype, known := safetensors.ParseDType(entry.DType)
		if size, err := tensor.SizeOf(dtype, entry.Shape...); !known || err != nil || int64(size) != entry.Size() {
			return header{}, fmt.Errorf("tensor %.128q: its dtype and shape do not give its %d bytes", entry.Name, entry.Size())
		}
		h.dtypes[entry.Name] = dtype
	}
	return h, nil
}

func (h header) checkFits(state map[string]tensor.Tensor) error {
	if len(h.Entries) != len(state) {
		return &MismatchError{fmt.Sprintf("the run's state has %d tensors, and this program's has %d", len(h.Entries), len(state))}
	}
	shapes := make(map[string][]int, len(h.Entries))
	for _, entry := range h.Entries {
		shapes[entry.Name] = entry.Shape
	}
	for _, name := range slices.Sorted(maps.Keys(state)) {
		t := state[name]
		if !t.Valid() || !t.IsContiguous() {
			return &MismatchError{fmt.Sprintf("%q in this program's state is not a contiguous tensor", name)}
		}
		if h.dtypes[name] != t.DType() || !slices.Equal(shapes[name], t.Dims()) {
			return &MismatchError{fmt.Sprintf("the run's state has no %q of %v %v, as this program's does", name, t.DType(), t.Dims())}
		}
	}
	return nil
}
