package corpus

import (
	"encoding/binary"
	"fmt"
	"io"
)

// widthOf returns the bytes of a token in a file, where IDs are little-endian and nothing else is stored.
func widthOf(vocabulary int) int {
	switch {
	case vocabulary <= 1<<8:
		return 1
	case vocabulary <= 1<<16:
		return 2
	}
	return 4
}

func appendTokens(file []byte, tokens []int32, width int) []byte {
	for _, token := range tokens {
		end := len(file) + width
		file = binary.LittleEndian.AppendUint32(file, uint32(token))[:end]
	}
	return file
}

// Tokens are a file from [Encoder.Prepare], or a part of one. They stay on disk. The zero value has none.
type Tokens struct {
	file       io.ReaderAt
	vocabulary int
	from, to   int64
}

// Open takes the size of the tokeniser that made the file.
func Open(file *io.SectionReader, vocabulary int) Tokens {
	return Tokens{file: file, vocabulary: vocabulary, to: file.Size() / int64(widthOf(vocabulary))}
}

// Len returns the number of tokens.
func (t Tokens) Len() int64 { return t.to - t.from }

// HoldOut divides off a share of the tokens at the end. Each part gets at least two, if there are four.
func (t Tokens) HoldOut(fraction float64) (rest, end Tokens) {
	if fraction == 0 {
		return t, Tokens{}
	}
	kept := int64(float64(t.Len()) * (1 - fraction))
	kept = min(max(min(kept, t.Len()-2), 2), t.Len())
	rest, end = t, t
	rest.to, end.from = t.from+kept, t.from+kept
	return rest, end
}

// Read returns n tokens from an offset, or as many as are left.
func (t Tokens) Read(offset int64, n int) ([]int32, error) {
	tokens, width := make([]int32, min(int64(n), t.Len()-offset)), widthOf(t.vocabulary)
	raw := make([]byte, len(tokens)*width)
	if read, err := t.file.ReadAt(raw, (t.from+offset)*int64(width)); read < len(raw) {
		return nil, err
	}
	for i := range tokens {
		var id uint32
		for place, digit := range raw[i*width:][:width] {
			id |= uint32(digit) << (8 * place)
		}
		if int64(id) >= int64(t.vocabulary) {
			return nil, fmt.Errorf("the text has the token %d, but its tokeniser has only %d", id, t.vocabulary)
		}
		tokens[i] = int32(id)
	}
	return tokens, nil
}
