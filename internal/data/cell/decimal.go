package cell

import (
	"errors"
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// Usable reports whether a value is finite as a float32.
func Usable(value float64) bool { return math.Abs(value) <= math.MaxFloat32 }

// ParseDecimal is ParseFloat without the spellings that only programmers mean as numbers.
func ParseDecimal(text string) (float64, bool) {
	if value, _, ok := parseShort(text); ok {
		return value, true
	}
	return parseLong(text)
}

func parseLong(text string) (float64, bool) {
	for i := range len(text) {
		if c := text[i]; c > '9' && c != 'e' && c != 'E' {
			return 0, false
		}
	}
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil || errors.Is(err, strconv.ErrRange)
}

// powersOfTen are exact.
var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22}

// parseShort reads up to 19 digits, besides leading zeros, with a sign and a point. It takes a quarter
// of ParseFloat's time. The result is correctly rounded, and so has the same bits.
func parseShort(text string) (value float64, hasPoint, ok bool) {
	if text == "" || len(text) > len(powersOfTen) || text[0] > '9' {
		return 0, false, false
	}
	text, minus := cutMinus(text)
	digits, decimals, hasPoint, ok := scanDigits(text)
	switch {
	case !ok:
		return 0, false, false
	case digits == 0:
		return 0, hasPoint, len(text) <= 15 // A longer -0 has always kept its sign.
	case digits < 1<<53:
		value = float64(int64(digits)) / powersOfTen[decimals] // Both are exact, so this rounds once.
	default:
		value = divideExactly(digits, decimals)
	}
	return math.Float64frombits(math.Float64bits(value) | minus<<63), hasPoint, true
}

// scanDigits reads digits with at most one point among them.
func scanDigits(text string) (digits uint64, decimals int, hasPoint, ok bool) {
	rest := text
	for ; rest != "" && rest[0]-'0' <= 9; rest = rest[1:] {
		digits = digits*10 + uint64(rest[0]-'0')
	}
	length := len(text)
	if rest, hasPoint = strings.CutPrefix(rest, "."); hasPoint {
		decimals, length = len(rest), length-1
	}
	for ; len(rest) >= 8; rest = rest[8:] {
		word := (fourBytes(rest) | fourBytes(rest[4:])<<32) ^ zeros
		if nonDigits(word) != 0 {
			return 0, 0, false, false
		}
		digits = digits*1e8 + eightDigits(word)
	}
	for ; rest != "" && rest[0]-'0' <= 9; rest = rest[1:] {
		digits = digits*10 + uint64(rest[0]-'0')
	}
	return digits, decimals, hasPoint, rest == "" && length > 0 && (length <= 19 || len(strings.TrimLeft(text, "0.")) <= 19)
}

// cutMinus returns 1 if there was one. A branch would be guessed wrong half the time.
func cutMinus(text string) (rest string, minus uint64) {
	minus = (uint64(text[0]^'-') - 1) >> 63
	return text[minus:], minus
}

var powersOfFive = func() (powers [len(powersOfTen)]uint64) {
	for i, power := 0, uint64(1); i < len(powers); i, power = i+1, 5*power {
		powers[i] = power
	}
	return powers
}()

// divideExactly rounds digits / 10^decimals once. It takes over 60 bits of the quotient, and a last one for any remainder.
func divideExactly(digits uint64, decimals int) float64 {
	up, down := bits.LeadingZeros64(digits), bits.LeadingZeros64(powersOfFive[decimals])
	digits <<= up
	quotient, remainder := bits.Div64(digits>>2, digits<<62, powersOfFive[decimals]<<down)
	exponent := down - up - 62 - decimals
	return float64(float64(int64(quotient|min(remainder, 1))) * math.Float64frombits(uint64(1023+exponent)<<52))
}
