// Package jobkey decodes and checks a job's keys. Its errors name the key, so that
// the reader of a job file can add where that key was set.
package jobkey

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// An Error blames one key.
type Error struct{ Key, Problem string }

func (e *Error) Error() string { return Printable(e.Key) + " " + e.Problem }

// Counts has a number for each part of something, or one for all the parts. A job file may give that one without brackets.
type Counts []int

// Paths are the files of one key. A job file may give a single one without brackets.
type Paths []string

// First returns the first path, or "" if there is none.
func (p Paths) First() string {
	if len(p) == 0 {
		return ""
	}
	return p[0]
}

// Bad returns an [Error].
func Bad(key, format string, args ...any) error {
	return &Error{key, fmt.Sprintf(format, args...)}
}

// Within refuses a value outside a range.
func Within[T int | int64 | uint64](key string, value, least, most T) error {
	if value < least || value > most {
		return Bad(key, "must be from %d to %d, not %d", least, most, value)
	}
	return nil
}

// OneOf refuses a value that is none of the choices.
func OneOf(key, value string, choices ...string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return Bad(key, `must be "%s", not %q`, strings.Join(choices, `" or "`), value)
}

// Rate refuses a value that is negative, or that is not finite as a float32.
func Rate(key string, value float64) error {
	if value >= 0 && value <= math.MaxFloat32 {
		return nil
	}
	return Bad(key, "must be at least 0 and finite as a float32, not %v", value)
}

// Fraction refuses a value outside [0, 1).
func Fraction(key string, value float64) error {
	if value >= 0 && value < 1 {
		return nil
	}
	return Bad(key, "must be at least 0 and below 1, not %v", value)
}

// Printable keeps a user's text on one line, and out of the terminal's control.
func Printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
