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
	if text == "" || len(text) > len(powersOfTen) {
		return 0, false, false
	}
	minus := (uint64(text[0]^'-') - 1) >> 63 // A branch would be guessed wrong half the time.
	digits, at := uint64(0), uint(minus)
	for ; at < uint(len(text)) && text[at]-'0' <= 9; at++ {
		digits = digits*10 + uint64(text[at]-'0')
	}
	decimals, length := 0, len(text)-int(minus)
	if hasPoint = at < uint(len(text)); hasPoint {
		if text[at] != '.' {
			return 0, false, false
		}
		decimals, length = len(text)-int(at)-1, length-1
		for at++; at < uint(len(text)); at++ {
			digit := text[at] - '0'
			if digit > 9 {
				return 0, false, false
			}
			digits = digits*10 + uint64(digit)
		}
	}
	switch {
	case length == 0, length > 19 && len(strings.TrimLeft(text, "-0.")) > 19:
		return 0, false, false
	case digits == 0:
		return 0, hasPoint, len(text)-int(minus) <= 15 // A longer -0 has always kept its sign.
	case digits < 1<<53:
		value = float64(int64(digits)) / powersOfTen[decimals] // Both are exact, so this rounds once.
	default:
		value = divideExactly(digits, decimals)
	}
	return math.Float64frombits(math.Float64bits(value) | minus<<63), hasPoint, true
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
