package array

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/lockstep/lockstep/internal/data/stream"
)

const idxUint8 = 0x08

// An idxElement decodes one of IDX's big-endian element types.
type idxElement struct {
	size   int
	decode func([]byte) float64
}

var idxElements = map[byte]idxElement{
	idxUint8: {1, func(b []byte) float64 { return float64(b[0]) }},
	0x09:     {1, func(b []byte) float64 { return float64(int8(b[0])) }},
	0x0B:     {2, func(b []byte) float64 { return float64(int16(binary.BigEndian.Uint16(b))) }},
	0x0C:     {4, func(b []byte) float64 { return float64(int32(binary.BigEndian.Uint32(b))) }},
	0x0D:     {4, func(b []byte) float64 { return float64(math.Float32frombits(binary.BigEndian.Uint32(b))) }},
	0x0E:     {8, func(b []byte) float64 { return math.Float64frombits(binary.BigEndian.Uint64(b)) }},
}

// An idxReader stands at the first element of an IDX file. All dimensions after
// the first are flattened into width.
type idxReader struct {
	*stream.Stream
	idxElement
	Layout
	buffer []byte
}

// openIDX reads the header, and refuses one that lies before anything is allocated for it.
func openIDX(content *stream.Stream) (*idxReader, error) {
	r := &idxReader{Stream: content, Layout: Layout{Width: 1}}
	var magic [4]byte
	if err := r.fill(magic[:]); err != nil {
		return nil, err
	}
	element, known := idxElements[magic[2]]
	if magic[0] != 0 || magic[1] != 0 || !known || magic[3] == 0 {
		return nil, errors.New("not an IDX file or an NPY file (a table takes data.target in place of label files)")
	}
	r.idxElement, r.IsBytes = element, magic[2] == idxUint8
	dims := make([]byte, 4*int(magic[3]))
	if err := r.fill(dims); err != nil {
		return nil, err
	}
	size := int64(r.size)
	for at := 0; at < len(dims); at += 4 {
		dim := int64(binary.BigEndian.Uint32(dims[at:]))
		switch {
		case dim == 0:
			return nil, errors.New("holds no data: one of its dimensions is 0")
		case dim > math.MaxInt64/size:
			return nil, errors.New("its header promises more bytes than any file has")
		case at == 0:
			r.Rows = int(dim)
		default:
			r.Width, r.Dims = r.Width*int(dim), append(r.Dims, int(dim))
		}
		size *= dim
	}
	if size > r.AtMost {
		return nil, r.cutShort()
	}
	return r, nil
}

func (r *idxReader) fill(p []byte) error {
	_, err := io.ReadFull(r, p)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return r.cutShort()
	}
	return err
}

func (r *idxReader) cutShort() error {
	if r.Rows == 0 {
		return errors.New("the IDX file is cut short inside its header")
	}
	return fmt.Errorf("the IDX file is cut short: its header promises %d rows in %d bytes", r.Rows, r.Rows*r.Width*r.size)
}

// finish reads on to the end, which is also where gzip checks its checksum.
func (r *idxReader) finish() error {
	_, err := io.ReadFull(r, make([]byte, 1))
	switch {
	case err == nil:
		return fmt.Errorf("holds more than the %d rows that its IDX header promises", r.Rows)
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}

func (r *idxReader) shape() Layout { return r.Layout }

func (r *idxReader) readBytes(into []byte) error { return r.fill(into) }

func (r *idxReader) readNumbers(into []float64) error {
	r.buffer = resize(r.buffer, len(into)*r.size)
	if err := r.fill(r.buffer); err != nil {
		return err
	}
	for i := range into {
		into[i] = r.decode(r.buffer[i*r.size:])
	}
	return nil
}
