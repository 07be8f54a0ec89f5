package cell

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// The values of data.date_order.
const (
	DayFirst   = "dmy"
	MonthFirst = "mdy"
)

// Periods of the calendar, in seconds.
const (
	Day  = 24 * 60 * 60
	Week = 7 * Day
	Year = 365.2425 * Day
)

// DefaultCenturyStart is the first year that two digits can stand for, as POSIX has it.
const DefaultCenturyStart = 1969

// ErrNotADate is for a cell that is no date in either order.
var ErrNotADate = errors.New("is not a date")

var (
	months   = strings.Fields("january february march april may june july august september october november december")
	weekdays = strings.Fields("monday tuesday wednesday thursday friday saturday sunday")
)

// A Date is a cell read with the day first and with the month first, as seconds since 1970.
type Date struct {
	Seconds   [2]float64
	valid     [2]bool
	HasClock  bool
	ShortYear bool // of two digits
}

// Valid reports whether the cell is a date in some order.
func (d Date) Valid() bool { return d.valid != [2]bool{} }

// ParseDate reads a day, a time of day, or both. A time without a zone is UTC.
// A year of two digits is among the hundred from centuryStart, which may be 0 for the default.
func ParseDate(cell string, centuryStart int) (d Date) {
	if len(cell) < 4 || len(cell) > 64 || !strings.ContainsAny(cell, "0123456789") {
		return d
	}
	clock := 0.0
	if strings.Contains(cell, ":") {
		var ok bool
		if cell, clock, ok = cutClock(cell); !ok {
			return d
		}
		if d.HasClock = true; cell == "" {
			return Date{Seconds: [2]float64{clock, clock}, valid: [2]bool{true, true}, HasClock: true}
		}
	}
	set := func(order int, y string, m int, dayOfMonth string) {
		if seconds, ok := midnight(fullYear(y, centuryStart), m, whole(dayOfMonth)); ok {
			d.Seconds[order], d.valid[order], d.ShortYear = seconds+clock, true, len(y) == 2
		}
	}
	setBoth := func(y string, m int, dayOfMonth string) {
		set(0, y, m, dayOfMonth)
		d.Seconds[1], d.valid[1] = d.Seconds[0], d.valid[0]
	}
	if len(cell) == len(time.DateOnly) && cell[4] == '-' && cell[7] == '-' && isDigits(cell[:4]) && isDigits(cell[5:7]) && isDigits(cell[8:]) {
		setBoth(cell[:4], whole(cell[5:7]), cell[8:]) // The commonest form needs no search.
		return d
	}
	var fields []string
	month := 0
	for _, field := range strings.FieldsFunc(strings.ToLower(cell), func(r rune) bool { return strings.ContainsRune("-/., \u00a0年月日", r) }) {
		if named := indexOfName(months, field); named > 0 && month == 0 {
			month = named
		} else if indexOfName(weekdays, field) == 0 {
			fields = append(fields, field)
		}
	}
	switch yearFirst := len(fields) > 0 && len(fields[0]) == 4 && whole(fields[0]) > 0; {
	case month > 0 && len(fields) == 1 && yearFirst:
		setBoth(fields[0], month, "1")
	case month > 0 && len(fields) == 2 && yearFirst:
		setBoth(fields[0], month, fields[1])
	case month > 0 && len(fields) == 2:
		setBoth(fields[1], month, strings.TrimRight(fields[0], "stndrh"))
	case month > 0:
	case len(fields) == 2 && yearFirst && len(cell) == len("2024-01") && cell[4] == '-':
		setBoth(fields[0], whole(fields[1]), "1")
	case len(fields) == 3 && yearFirst:
		setBoth(fields[0], whole(fields[1]), fields[2])
	case len(fields) == 3:
		set(0, fields[2], whole(fields[1]), fields[0])
		set(1, fields[2], whole(fields[0]), fields[1])
	case len(fields) == 1 && len(cell) == len("20240131"):
		setBoth(cell[:4], whole(cell[4:6]), cell[6:])
	}
	return d
}

// indexOfName counts from 1, takes abbreviations, and returns 0 for any other word.
func indexOfName(names []string, word string) int {
	for i, name := range names {
		if len(word) >= 3 && strings.HasPrefix(name, word) {
			return i + 1
		}
	}
	return 0
}

// whole returns 0 for what is not a small whole number.
func whole(digits string) int {
	n, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return 0
	}
	return int(n)
}

func fullYear(text string, centuryStart int) int {
	y, start := whole(text), cmp.Or(centuryStart, DefaultCenturyStart)
	if len(text) == 2 && (y > 0 || text == "00") {
		return start + (y+100-start%100)%100
	}
	return y
}

// ShortYearsNote says how years of two digits are read where no key has said so.
func ShortYearsNote() string {
	return fmt.Sprintf("years of two digits are read as %d to %d, unless data.century_start gives another first year", DefaultCenturyStart, DefaultCenturyStart+99)
}

func midnight(y, month, dayOfMonth int) (float64, bool) {
	t := time.Date(y, time.Month(month), dayOfMonth, 0, 0, 0, 0, time.UTC)
	return float64(t.Unix()), y >= 1000 && y <= 9999 && int(t.Month()) == month && t.Day() == dayOfMonth
}

// Shows returns the order that the date must be in, if only one fits.
func (d Date) Shows() string {
	switch d.valid {
	case [2]bool{true, false}:
		return DayFirst
	case [2]bool{false, true}:
		return MonthFirst
	}
	return ""
}

// ReadingOf returns the index of an order in [Date.Seconds].
func ReadingOf(order string) int {
	if order == MonthFirst {
		return 1
	}
	return 0
}

// In returns the seconds under an order, which it sets if this is the first date to show it.
func (d Date) In(order *string, cell string) (float64, error) {
	if *order == "" {
		*order = d.Shows()
	}
	switch reading := ReadingOf(*order); {
	case !d.Valid():
		return 0, ErrNotADate
	case !d.valid[reading]:
		return 0, fmt.Errorf("%s is no date in the order %q, which data.date_order or the other dates give", Quote(cell), *order)
	case *order == "" && d.Seconds[0] != d.Seconds[1]:
		return 0, fmt.Errorf(`%s could have the day or the month first; set data.date_order to "dmy" or "mdy", or write dates as 2024-01-31`, Quote(cell))
	default:
		return d.Seconds[reading], nil
	}
}
