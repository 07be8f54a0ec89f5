package imagefolder

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/lockstep/lockstep/internal/data/pixels"
)

// An orientation says where in the stored picture to find a pixel of the upright one. The axes are swapped first.
type orientation struct{ swap, fromRight, fromBottom bool }

// orientations are by the value of EXIF's tag.
var orientations = map[uint16]orientation{
	2: {fromRight: true},
	3: {fromRight: true, fromBottom: true},
	4: {fromBottom: true},
	5: {swap: true},
	6: {swap: true, fromBottom: true},
	7: {swap: true, fromRight: true, fromBottom: true},
	8: {swap: true, fromRight: true},
}

// turned converts a row and a column, or a height and a width, between the stored and the upright picture.
func (o orientation) turned(y, x int) (int, int) {
	if o.swap {
		return x, y
	}
	return y, x
}

// upright takes the height and the width of its result.
func (o orientation) upright(stored []byte, height, width int) []byte {
	if o == (orientation{}) {
		return stored
	}
	storedHeight, storedWidth := o.turned(height, width)
	result := make([]byte, 0, len(stored))
	for at := range height * width {
		y, x := o.turned(at/width, at%width)
		if o.fromBottom {
			y = storedHeight - 1 - y
		}
		if o.fromRight {
			x = storedWidth - 1 - x
		}
		result = append(result, stored[(y*storedWidth+x)*pixels.Colour:][:pixels.Colour]...)
	}
	return result
}

// orientationOf reads the tag from EXIF data, which is laid out as a TIFF file. As in a viewer, damaged data means upright.
func orientationOf(exif []byte) orientation {
	const headerBytes, entryBytes, orientationTag, longType = 8, 12, 0x0112, 4
	exif = bytes.TrimPrefix(exif, exifMark)
	if len(exif) < headerBytes {
		return orientation{}
	}
	var order binary.ByteOrder = binary.BigEndian
	if exif[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := int(order.Uint32(exif[4:]))
	if directory+2 > len(exif) {
		return orientation{}
	}
	entries := exif[directory+2:]
	for i := range min(int(order.Uint16(exif[directory:])), len(entries)/entryBytes) {
		switch entry := entries[i*entryBytes:]; {
		case order.Uint16(entry) != orientationTag:
		case order.Uint16(entry[2:]) == longType: // against the standard, but some phones write it
			return orientations[uint16(order.Uint32(entry[8:]))]
		default:
			return orientations[order.Uint16(entry[8:])]
		}
	}
	return orientation{}
}

var exifMark = []byte("Exif\x00\x00")

// maxEXIFBytes is what a JPEG segment can hold. The orientation stands near the start.
const maxEXIFBytes = 1 << 16

// readAt returns as many of the bytes as it can. The decoder names any fault of the file.
func readAt(file io.ReaderAt, offset, length int64) []byte {
	part := make([]byte, min(max(length, 0), maxEXIFBytes))
	n, _ := file.ReadAt(part, offset)
	return part[:n]
}

func exifOfJPEG(file io.ReaderAt) []byte {
	const app1 = 0xe1
	for kind, content := range jpegSegments(file) {
		if kind == app1 && bytes.HasPrefix(content, exifMark) {
			return content
		}
	}
	return nil
}

// exifOfPNG looks through the chunks before the pixels.
func exifOfPNG(file io.ReaderAt) []byte {
	const signatureBytes, headBytes, checksumBytes = 8, 8, 4
	for at := int64(signatureBytes); ; {
		head := readAt(file, at, headBytes)
		if len(head) < headBytes || string(head[4:]) == "IDAT" {
			return nil
		}
		length := int64(binary.BigEndian.Uint32(head))
		if string(head[4:]) == "eXIf" {
			return readAt(file, at+headBytes, length)
		}
		at += headBytes + length + checksumBytes
	}
}
