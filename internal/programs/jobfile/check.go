package jobfile

import (
	"fmt"
	"slices"
	"strings"
)

// A keyError blames one key, so that the reader of a job file can say where it was set.
type keyError struct{ key, problem string }

func (e *keyError) Error() string { return Printable(e.key) + " " + e.problem }

// BadKey returns an error about one key, to which [Parse] adds where that was set.
func BadKey(key, format string, args ...any) error {
	return &keyError{key, fmt.Sprintf(format, args...)}
}

// Within refuses a value outside a range.
func Within[T int | int64 | uint64](key string, value, least, most T) error {
	if value < least || value > most {
		return BadKey(key, "must be from %d to %d, not %d", least, most, value)
	}
	return nil
}

// OneOf refuses a value that is none of the choices.
func OneOf(key, value string, choices ...string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return BadKey(key, `must be "%s", not %q`, strings.Join(choices, `" or "`), value)
}
