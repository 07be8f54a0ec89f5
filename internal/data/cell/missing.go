package cell

import (
	"slices"
	"strings"
)

// Missing tells which cells hold no value. The zero Missing knows the usual spellings.
type Missing struct {
	// More are further spellings.
	More []string
	// Kept are usual spellings that count only as blanks.
	Kept []string
	// Codes are numbers that are missing however they are spelled, as -999 is in "-999.0".
	Codes []float64
}

// IsUsualMissing knows the spellings that seldom mean anything else.
func IsUsualMissing(cell string) bool {
	switch cell {
	case "", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", `\N`, "?":
		return true
	}
	return false
}

// Is reports whether a cell is missing in any column.
func (m *Missing) Is(cell string) bool {
	if IsUsualMissing(cell) && !slices.Contains(m.Kept, cell) || slices.Contains(m.More, cell) {
		return true
	}
	if len(m.Codes) == 0 {
		return false
	}
	number, ok := parseWithEitherMark(cell)
	return ok && slices.Contains(m.Codes, number)
}

// IsUsualBlank knows the blanks of any table.
func IsUsualBlank(cell string) bool {
	switch cell {
	case "None", "none", "NONE", "NaT", "-", "--", "–", "—", ".":
		return true
	}
	return false
}

// IsBlank reports whether a cell is a category of its own among words, but missing among numbers or dates.
func (m *Missing) IsBlank(cell string) bool {
	return IsUsualBlank(cell) || slices.Contains(m.Kept, cell)
}

// NumbersAmong returns the spellings that are numbers, such as -999.
func NumbersAmong(spellings []string) (numbers []float64) {
	for _, spelling := range spellings {
		if number, ok := parseWithEitherMark(spelling); ok && Usable(number) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func parseWithEitherMark(text string) (float64, bool) {
	return ParseDecimal(strings.Replace(text, ",", ".", 1))
}
