package data

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// The values of data.date_order.
const (
	dayFirst   = "dmy"
	monthFirst = "mdy"
)

// Periods of the calendar, in seconds.
const (
	day  = 24 * 60 * 60
	week = 7 * day
	year = 365.2425 * day
)

var errNotADate = errors.New("is not a date")

var (
	months   = strings.Fields("january february march april may june july august september october november december")
	weekdays = strings.Fields("monday tuesday wednesday thursday friday saturday sunday")
)

// A date is a cell read with the day first and with the month first, as seconds since 1970.
type date struct {
	seconds  [2]float64
	valid    [2]bool
	hasClock bool
}

// parseDate reads a day, a time of day, or both. A time without a zone is UTC.
func parseDate(cell string) (d date) {
	if len(cell) < 4 || len(cell) > 64 || !strings.ContainsAny(cell, "0123456789") {
		return d
	}
	clock := 0.0
	if strings.Contains(cell, ":") {
		var ok bool
		if cell, clock, ok = cutClock(cell); !ok {
			return d
		}
		if d.hasClock = true; cell == "" {
			return date{[2]float64{clock, clock}, [2]bool{true, true}, true}
		}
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
	set := func(order int, y string, m int, dayOfMonth string) {
		if seconds, ok := midnight(y, m, dayOfMonth); ok {
			d.seconds[order], d.valid[order] = seconds+clock, true
		}
	}
	setBoth := func(y string, m int, dayOfMonth string) { set(0, y, m, dayOfMonth); set(1, y, m, dayOfMonth) }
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

func midnight(yearText string, month int, dayText string) (float64, bool) {
	y, dayOfMonth := whole(yearText), whole(dayText)
	if len(yearText) == 2 && (y > 0 || yearText == "00") {
		y = 1969 + (y+31)%100 // as POSIX has it
	}
	t := time.Date(y, time.Month(month), dayOfMonth, 0, 0, 0, 0, time.UTC)
	return float64(t.Unix()), y >= 1000 && y <= 9999 && int(t.Month()) == month && t.Day() == dayOfMonth
}

// shows returns the order that the date must be in, if only one fits.
func (d date) shows() string {
	switch d.valid {
	case [2]bool{true, false}:
		return dayFirst
	case [2]bool{false, true}:
		return monthFirst
	}
	return ""
}

func readingOf(order string) int {
	if order == monthFirst {
		return 1
	}
	return 0
}

// in returns the seconds under an order, which it sets if this is the first date to show it.
func (d date) in(order *string, cell string) (float64, error) {
	if *order == "" {
		*order = d.shows()
	}
	switch reading := readingOf(*order); {
	case d.valid == [2]bool{}:
		return 0, errNotADate
	case !d.valid[reading]:
		return 0, fmt.Errorf("%s is no date in the order %q, which data.date_order or the other dates give", quote(cell), *order)
	case *order == "" && d.seconds[0] != d.seconds[1]:
		return 0, fmt.Errorf(`%s could have the day or the month first; set data.date_order to "dmy" or "mdy", or write dates as 2024-01-31`, quote(cell))
	default:
		return d.seconds[reading], nil
	}
}
