package imagefolder

import (
	"encoding/binary"
	"errors"
	"io"
	"iter"
)

// jpegSegments yields the kind and the content of those before the pixels.
func jpegSegments(file io.ReaderAt) iter.Seq2[byte, []byte] {
	const marker, startOfScan = 0xff, 0xda
	return func(yield func(byte, []byte) bool) {
		for at := int64(2); ; {
			head := readAt(file, at, 4)
			if len(head) < 4 || head[0] != marker || head[1] == startOfScan {
				return
			}
			if head[1] == marker { // padding
				at++
				continue
			}
			length := int64(binary.BigEndian.Uint16(head[2:]))
			if !yield(head[1], readAt(file, at+4, length-2)) {
				return
			}
			at += 2 + length
		}
	}
}

var errRestarts = errors.New("is a progressive JPEG with restart markers and subsampled colour, which Go's decoder cannot read: save it again as a baseline JPEG or a PNG")

// limitOfJPEG finds the sound files that Go's decoder calls invalid, as it miscounts the blocks between their restart markers.
func limitOfJPEG(file io.ReaderAt) error {
	const progressiveFrame, restartInterval = 0xc2, 0xdd
	const componentsAt, samplingAt, oneByOne = 5, 7, 0x11
	var subsampled, restarts bool
	for kind, content := range jpegSegments(file) {
		switch {
		case kind == progressiveFrame && len(content) > samplingAt:
			subsampled = content[componentsAt] > 1 && content[samplingAt] != oneByOne
		case kind == restartInterval && len(content) == 2:
			restarts = binary.BigEndian.Uint16(content) > 0
		}
	}
	if subsampled && restarts {
		return errRestarts
	}
	return nil
}
