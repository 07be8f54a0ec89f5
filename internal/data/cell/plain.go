package cell

import (
	"math"
	"math/bits"
)

// PlainRow sets a number for each cell that [NumberParser.Plain] takes, and NaN for any other.
// Most have 4 to 8 bytes after their sign. It reads those as one word, since the end of a loop would often be guessed wrong.
func (p *NumberParser) PlainRow(numbers []float64, cells []string) {
	numbers = numbers[:len(cells)]
	for i, cell := range cells {
		if len(cell) >= 4 && p.pointSettled {
			if text, minus := cutMinus(cell); len(text) >= 4 && len(text) <= 8 {
				word := (fourBytes(text)^zeros>>32)<<(uint(64-8*len(text))%64) | (fourBytes(text[len(text)-4:])^zeros>>32)<<32
				others, decimals := nonDigits(word), uint(0)
				if point := uint(bits.TrailingZeros64(others)) & 56; others&(others-1) == 0 && byte(word>>point) == '.'^'0' {
					word, others, decimals = word&(1<<point-1)<<8|word>>point&^0xff<<point, 0, 7-point/8
				}
				if others == 0 && word != 0 {
					numbers[i] = math.Float64frombits(math.Float64bits(float64(int64(eightDigits(word)))/powersOfTen[decimals]) | minus<<63)
					continue
				}
			}
		}
		if value, ok := fewDigits(cell); ok {
			numbers[i] = value
			continue
		}
		value, ok := p.Plain(cell)
		if !ok {
			value = math.NaN()
		}
		numbers[i] = value
	}
}

// fewDigits reads one to three digits, without a branch on their number.
func fewDigits(cell string) (value float64, ok bool) {
	n := len(cell)
	if n == 0 || n > 3 {
		return 0, false
	}
	first, middle, last := cell[0]-'0', cell[n/2]-'0', cell[n-1]-'0'
	return float64(firstWeight[n]*int(first) + middleWeight[n]*int(middle) + int(last)), max(first, middle, last) <= 9
}

var firstWeight, middleWeight = [4]int{2: 10, 3: 100}, [4]int{3: 10}

const (
	eachByte = 0x0101010101010101
	zeros    = eachByte * '0'
)

func fourBytes(text string) uint64 {
	_ = text[3]
	return uint64(uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24)
}

// nonDigits is 0 if no byte is above 9. Otherwise its lowest bit is the top one of the first such byte.
func nonDigits(word uint64) uint64 { return (word + eachByte*(0x80-10) | word) & (eachByte * 0x80) }

// eightDigits takes a digit in each byte, with the first in the lowest.
func eightDigits(word uint64) uint64 {
	word = (word * (10<<8 + 1)) >> 8 & 0x00ff00ff00ff00ff
	word = (word * (100<<16 + 1)) >> 16 & 0x0000ffff0000ffff
	return (word * (10000<<32 + 1)) >> 32
}
