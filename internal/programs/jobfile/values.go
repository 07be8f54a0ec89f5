package jobfile

import (
	"cmp"
	"encoding"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/jobkey"
)

// set stores a decoded TOML value.
func (f field) set(value any) error {
	want, ok := store(f.value, value)
	if length, isLength := f.value.Interface().(int64); isLength && (f.key == "steps" || f.key == "epochs") {
		want, ok = "a whole number above 0", ok && length > 0 // zero would pass for no length
	}
	if !ok {
		return jobkey.Bad(f.key, "must be %s, not %s", want, describe(value))
	}
	if f.keepsEmpty && f.value.Kind() == reflect.Slice && f.value.IsNil() {
		f.value.Set(reflect.MakeSlice(f.value.Type(), 0, 0))
	}
	return nil
}

// takesAsText reports whether a bare value of a --set is text to the field, though it reads as other TOML too.
func (f field) takesAsText(value any) bool {
	if _, isPaths := f.value.Interface().(jobkey.Paths); isPaths {
		_, isList := value.([]any)
		return !isList
	}
	_, parses := f.value.Addr().Interface().(encoding.TextUnmarshaler)
	return parses || f.value.Kind() == reflect.String
}

// isNamed reports whether t holds values under the user's own names.
func isNamed(t reflect.Type) bool { return t.Kind() == reflect.Map && t.Key().Kind() == reflect.String }

// store puts a decoded TOML value in its place if it fits, and says what would.
func store(place reflect.Value, value any) (want string, ok bool) {
	text, isText := value.(string)
	whole, isWhole := value.(int64)
	switch place := place.Addr().Interface().(type) {
	case *time.Duration:
		duration, err := time.ParseDuration(text)
		*place = duration
		return `a duration above 0, such as "30s" or "5m"`, err == nil && duration > 0
	case encoding.TextUnmarshaler:
		if !isText {
			return "a string", false
		}
		if err := place.UnmarshalText([]byte(text)); err != nil {
			return fmt.Sprintf("valid (%v)", err), false
		}
		return "", true
	case *jobkey.Counts:
		if isWhole {
			value = []any{whole}
		}
		_, ok := storeList(reflect.ValueOf(place).Elem(), value)
		return "a whole number, or a list of them", ok
	case *jobkey.Paths:
		if isText {
			value = []any{text}
		}
		_, ok := storeList(reflect.ValueOf(place).Elem(), value)
		if isText && text == "" {
			*place = nil
		}
		return "a string, or a list of them", ok && !slices.Contains(*place, "")
	}
	switch {
	case place.Kind() == reflect.String:
		place.SetString(text)
		return "a string", isText
	case place.Kind() == reflect.Bool:
		truth, ok := value.(bool)
		place.SetBool(truth)
		return "true or false", ok
	case place.CanInt() && place.OverflowInt(whole), place.CanUint() && whole > 0 && place.OverflowUint(uint64(whole)):
		return "a whole number that fits " + place.Kind().String(), false
	case place.CanInt():
		place.SetInt(whole)
		return "a whole number", isWhole
	case place.CanUint():
		place.SetUint(uint64(whole))
		return "a whole number, at least 0", isWhole && whole >= 0
	case place.CanFloat():
		number, ok := value.(float64)
		if isWhole {
			number = float64(whole)
		}
		if !math.IsInf(number, 0) && place.OverflowFloat(number) {
			return "a number that fits float32", false
		}
		place.SetFloat(number)
		return "a number", ok || isWhole
	case place.Kind() == reflect.Slice:
		return storeList(place, value)
	case place.Kind() == reflect.Pointer: // which tells a zero from a key that is left out
		place.Set(reflect.New(place.Type().Elem()))
		return store(place.Elem(), value)
	case place.Kind() == reflect.Struct:
		return storeTable(place, value)
	}
	return fmt.Sprintf("left out, as a job file cannot give a %s", place.Type()), false
}

func storeList(place reflect.Value, value any) (want string, ok bool) {
	sample := reflect.New(place.Type().Elem()).Elem()
	if sample.CanInt() {
		want = "a list of whole numbers, such as [512, 512]"
	}
	items, ok := value.([]any)
	place.SetZero() // and not over the defaults' items
	for _, item := range items {
		entry := reflect.New(sample.Type()).Elem()
		if each, fits := store(entry, item); !fits {
			return cmp.Or(want, "a list, each item "+each), false
		}
		place.Set(reflect.Append(place, entry))
	}
	if !ok {
		each, _ := store(sample, nil)
		want = cmp.Or(want, "a list, each item "+each)
	}
	return want, ok
}

// storeTable stores an item of a list of tables. Other tables are keys of their own.
func storeTable(place reflect.Value, value any) (want string, ok bool) {
	table, ok := value.(map[string]any)
	fields := fieldsOf("", place)
	var known []string
	for _, f := range fields {
		known = append(known, f.key)
	}
	want = "a table with no keys but " + strings.Join(known, ", ")
	for _, name := range slices.Sorted(maps.Keys(table)) {
		at := slices.Index(known, name)
		if at < 0 {
			return want, false
		}
		if each, fits := store(fields[at].value, table[name]); !fits {
			return "a table whose " + name + " is " + each, false
		}
	}
	return want, ok
}
