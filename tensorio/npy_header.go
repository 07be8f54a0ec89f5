package tensorio

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/safetensors"
	"github.com/lockstep/lockstep/tensor"
)

const (
	npyMagic = "\x93NUMPY"
	// npyAlignment is what NumPy pads a header to, for readers that map the file.
	npyAlignment = 64
	// maxNPYHeaderSize is far above the 200 bytes that any header of ours needs. NumPy's own limit is 10,000.
	maxNPYHeaderSize = 1 << 20
)

// npyCodes holds each dtype's kind and size, as they follow the byte order in a header.
var npyCodes = map[tensor.DType]string{
	tensor.Float16: "f2", tensor.BFloat16: "V2", tensor.Float32: "f4", tensor.Float64: "f8",
	tensor.Int8: "i1", tensor.Int16: "i2", tensor.Int32: "i4", tensor.Int64: "i8",
	tensor.Uint8: "u1", tensor.Uint16: "u2", tensor.Uint32: "u4", tensor.Uint64: "u8",
	tensor.Bool: "b1", tensor.Complex64: "c8", tensor.Complex128: "c16",
}

type npyHeader struct {
	dtype              tensor.DType
	dims               []int
	fortran, bigEndian bool
	start              int64 // of the elements, in the file
}

// readNPYHeader reads up to the elements of a file of size bytes, and checks that they fill the rest.
func readNPYHeader(r io.Reader, size int64) (npyHeader, error) {
	text, start, err := readNPYHeaderText(r, size)
	if err != nil {
		return npyHeader{}, err
	}
	h := npyHeader{start: start}
	if err := h.parse(text); err != nil {
		return npyHeader{}, err
	}
	need, err := safetensors.ByteSize(h.dtype, h.dims)
	if err != nil {
		return npyHeader{}, err
	}
	if int64(need) != size-start {
		return npyHeader{}, fmt.Errorf("%v of shape %v needs %d bytes, but has %d", h.dtype, h.dims, need, size-start)
	}
	return h, nil
}

func readNPYHeaderText(r io.Reader, size int64) (text string, end int64, err error) {
	var prefix [len(npyMagic) + 2]byte
	if size < int64(len(prefix))+4 {
		return "", 0, fmt.Errorf("a file of %d bytes is too short", size)
	}
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return "", 0, err
	}
	major, minor := prefix[len(npyMagic)], prefix[len(npyMagic)+1]
	switch {
	case strings.HasPrefix(string(prefix[:]), "PK"):
		return "", 0, errors.New("not an NPY file but a zip archive, such as an NPZ; save one array with numpy.save")
	case !strings.HasPrefix(string(prefix[:]), npyMagic):
		return "", 0, errors.New("not an NPY file, which numpy.save writes")
	case major < 1 || major > 3 || minor != 0:
		return "", 0, fmt.Errorf("version %d.%d is not supported", major, minor)
	}
	var field [4]byte
	width := 4
	if major == 1 {
		width = 2
	}
	if _, err := io.ReadFull(r, field[:width]); err != nil {
		return "", 0, err
	}
	length := int64(binary.LittleEndian.Uint32(field[:]))
	if end = int64(len(prefix)+width) + length; end > size || length > maxNPYHeaderSize {
		return "", 0, fmt.Errorf("the header claims %d bytes in a file of %d; the limit is %d", length, size, maxNPYHeaderSize)
	}
	header := make([]byte, length)
	_, err = io.ReadFull(r, header)
	return string(header), end, err
}

func (h *npyHeader) parse(text string) error {
	rest, isDict := strings.CutPrefix(strings.TrimSpace(text), "{")
	seen := map[string]bool{}
	for isDict && strings.TrimSpace(rest) != "}" {
		key, value, after := cutDictEntry(rest)
		if value == "" || seen[key] {
			return fmt.Errorf("the header cannot be read from %.40q on", rest)
		}
		if err := h.set(key, value); err != nil {
			return err
		}
		seen[key], rest = true, after
	}
	if len(seen) != 3 {
		return errors.New("the header is not a dict of descr, fortran_order and shape")
	}
	return nil
}

func (h *npyHeader) set(key, value string) error {
	switch {
	case key == "descr" && value == "[":
		return errors.New("arrays of records are not supported")
	case key == "descr":
		return h.setDType(strings.Trim(value, `'"`))
	case key == "fortran_order" && (value == "True" || value == "False"):
		h.fortran = value == "True"
		return nil
	case key == "shape" && value[0] == '(':
		for _, item := range strings.Fields(strings.ReplaceAll(value[1:len(value)-1], ",", " ")) {
			dim, err := strconv.Atoi(strings.TrimSuffix(item, "L")) // as Python 2 wrote a long
			if err != nil {
				return fmt.Errorf("shape %.80q is not possible", value)
			}
			h.dims = append(h.dims, dim)
		}
		return nil
	}
	return fmt.Errorf("the header has %.40q for the key %.40q", value, key)
}

func (h *npyHeader) setDType(descr string) error {
	code := descr
	if descr != "" && strings.ContainsRune("<>|=", rune(descr[0])) {
		code, h.bigEndian = descr[1:], descr[0] == '>'
	}
	var known bool
	if h.dtype, known = dtypeIn(npyCodes, code); !known {
		return fmt.Errorf("dtype %.20q is not supported: only numbers and bools are", descr)
	}
	return nil
}

// encodeNPYHeader gives version 1, which has room for any tensor's shape.
func encodeNPYHeader(dtype tensor.DType, dims []int) []byte {
	order, shape := "<", strings.ReplaceAll(strings.Trim(fmt.Sprint(dims), "[]"), " ", ", ")
	if dtype.Size() == 1 {
		order = "|"
	}
	if len(dims) == 1 {
		shape += ","
	}
	text := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': False, 'shape': (%s), }", order, npyCodes[dtype], shape)
	prefix := []byte(npyMagic + "\x01\x00")
	text += strings.Repeat(" ", npyAlignment-1-(len(prefix)+2+len(text))%npyAlignment) + "\n"
	return append(binary.LittleEndian.AppendUint16(prefix, uint16(len(text))), text...)
}
