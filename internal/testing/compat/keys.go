package compat

import (
	"fmt"
	"iter"
	"reflect"
	"time"

	"github.com/lockstep/lockstep/internal/jobkey"
)

// JobKeys returns a line for each key that jobfile.Places yields: its type in TOML, and its value unless that is zero.
func JobKeys(places iter.Seq2[string, any]) (lines []string) {
	for key, place := range places {
		value := reflect.ValueOf(place).Elem()
		line := key + " " + tomlType(value.Type())
		if !value.IsZero() {
			line += fmt.Sprintf(" = %v", value)
		}
		if _, isPaths := place.(*jobkey.Paths); isPaths {
			lines = append(lines, key+" string")
		}
		lines = append(lines, line)
	}
	return lines
}

func tomlType(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Duration]():
		return "duration"
	case zero.CanInt(), zero.CanUint():
		return "integer"
	case zero.CanFloat():
		return "float"
	case t.Kind() == reflect.Pointer:
		return tomlType(t.Elem())
	case t.Kind() == reflect.Slice:
		return "list of " + tomlType(t.Elem())
	case t.Kind() == reflect.Map:
		return "table of " + tomlType(t.Elem())
	}
	return t.Kind().String()
}
