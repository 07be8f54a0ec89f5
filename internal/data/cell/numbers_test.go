package cell

import (
	"errors"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWholeNumberIsOneIDHoweverItIsTyped(t *testing.T) {
	for cell, want := range map[string]string{"17": "17", "17.0": "17", "１７": "17", "１７ａ": "１７ａ", "017": "017"} {
		assert.Equal(t, want, IDKey(cell))
	}
}

func requireAsParseFloat(t require.TestingT, text string) {
	parser, inRow := NewNumberParser(".", ','), []float64{0}
	alone, isPlain := parser.Plain(text)
	parser.PlainRow(inRow, []string{text})
	require.True(t, isPlain && math.Float64bits(alone) == math.Float64bits(inRow[0]) || !isPlain && math.IsNaN(inRow[0]), "%q: %v in a row", text, inRow[0])
	got, _, ok := parseShort(text)
	if want, err := strconv.ParseFloat(text, 64); ok {
		require.NoError(t, err, text)
		require.True(t, got == want && (want == 0 || math.Float64bits(got) == math.Float64bits(want)), "%s: %v, not %v", text, got, want)
	}
}

func TestTheQuickParserRoundsAsParseFloatDoes(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		// A number halfway between two float64, and its neighbours, are the hardest to round.
		halfway := (1<<53 | source.Uint64N(1<<53) | 1) << source.IntN(10)
		for _, digits := range []uint64{halfway - 1, halfway, halfway + 1, source.Uint64N(1e19) >> source.IntN(64)} {
			text := strconv.FormatUint(digits, 10)
			_, _, ok := parseShort(text)
			require.True(t, ok, text)
			requireAsParseFloat(t, text)
			text = "00" + text
			point := source.IntN(len(text))
			requireAsParseFloat(t, "-"+text[:point]+"."+text[point:])
		}
	}
}

func TestShortCellsReadAlikeInARowAndAlone(t *testing.T) {
	const symbols = "00123456789999....-/:, e\x1e\xae\xff"
	source := rand.New(rand.NewPCG(3, 4))
	for range 200_000 {
		text := []byte("-"[:source.IntN(2)])
		for range source.IntN(11) {
			text = append(text, symbols[source.IntN(1+source.IntN(len(symbols)))])
		}
		requireAsParseFloat(t, string(text))
	}
}

func FuzzTheQuickParser(f *testing.F) {
	for seed := range strings.SplitSeq("-|.|-.|1.|.5|-0.0|1.2.3|1-|18446744073709551617|0.00012345678901234567|4503599627370496.5|1e5|0|7|07|42|905|000|9:|/9|1a1|1 1", "|") {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { requireAsParseFloat(t, text) })
}

func TestNumbersAsLedgersWriteThem(t *testing.T) {
	for text, want := range map[string]float64{
		"$73,065.00": 73065, "73.065,50 €": 73065.5, "1,234,567": 1234567, "584-": -584, "1.234,5-": -1234.5, "($1,200.50)": -1200.5, "12 %-": -12,
	} {
		parser := NewNumberParser("", ',')
		got, err := parser.Parse(text, "", 1)
		require.NoError(t, errors.Join(err, parser.Finish("")), text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"192.168.100.200", "-5-", "1,23.5", "5--"} {
		parser := NewNumberParser("", ',')
		_, err := parser.Parse(text, "", 1)
		assert.Error(t, err, text)
	}
}

func TestACodeIsFoundWithoutItsZerosOnlyIfOneFits(t *testing.T) {
	index, err := NewLabelIndex([]string{"007", "07", "01000", "1.1", "x"}, true)
	require.NoError(t, err)
	for label, want := range map[string]int32{"07": 1, "7": -1, "1000": 2, "1000.0": 2, "1.10": -1, "X": 4} {
		assert.Equal(t, want, index.Find(label), label)
	}
}

func TestWhatIsPlainlyNoNumberIsNoneInAnyDress(t *testing.T) {
	pieces := strings.Split("1|234|0|-|−|+|.|,| |'|e|E|a|Z|/|:|$|%|(|)|５", "|")
	rng := rand.New(rand.NewPCG(3, 4))
	for range 50_000 {
		text := ""
		for range 1 + rng.IntN(5) {
			text += pieces[rng.IntN(len(pieces))]
		}
		if parser := NewNumberParser("", ','); isPlainlyNoNumber(text) {
			_, err := parser.parseMarked(text, "", 1)
			require.ErrorIs(t, err, ErrNotANumber, text)
		}
	}
}
