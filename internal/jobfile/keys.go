package jobfile

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/pelletier/go-toml/v2"
)

// A field is one key of the job file, bound to its place in a job.
type field struct {
	key      string // with its table, as in "optimizer.lr"
	value    reflect.Value
	optional bool // zero means that it is not set
}

// keysOf lists the keys in the order of the job's declaration, which is the
// only place that a new key needs to be named.
func keysOf[J any](job *J) []field { return fieldsOf("", reflect.ValueOf(job).Elem()) }

func fieldsOf(prefix string, table reflect.Value) []field {
	var fields []field
	for declared, value := range table.Fields() {
		name, option, _ := strings.Cut(declared.Tag.Get("toml"), ",")
		if value.Kind() == reflect.Struct {
			fields = append(fields, fieldsOf(prefix+name+".", value)...)
		} else {
			fields = append(fields, field{prefix + name, value, option == "omitempty"})
		}
	}
	return fields
}

// split returns a key's table, empty at the top level, and its name there.
func split(key string) (table, name string) {
	dot := strings.LastIndexByte(key, '.')
	return key[:max(dot, 0)], key[dot+1:]
}

// set stores a decoded TOML value.
func (f field) set(value any) error {
	var ok bool
	var want string
	switch place := f.value.Addr().Interface().(type) {
	case *string:
		want = "a string"
		*place, ok = value.(string)
	case *bool:
		want = "true or false"
		*place, ok = value.(bool)
	case *int:
		want = "a whole number"
		*place, ok = whole[int](value)
	case *int64: // a length, where zero would pass for no length
		want = "a whole number above 0"
		*place, ok = whole[int64](value)
		ok = ok && *place > 0
	case *uint64:
		want = "a whole number, at least 0"
		*place, ok = whole[uint64](value)
	case *float64:
		want = "a number"
		if *place, ok = value.(float64); !ok {
			*place, ok = whole[float64](value)
		}
	case *time.Duration:
		want = `a duration above 0, such as "30s" or "5m"`
		text, _ := value.(string)
		duration, err := time.ParseDuration(text)
		*place, ok = duration, err == nil && duration > 0
	case *[]int:
		want = "a list of whole numbers, such as [512, 512]"
		*place, ok = wholes(value)
	}
	if !ok {
		return BadKey(f.key, "must be %s, not %s", want, describe(value))
	}
	return nil
}

func whole[T int | int64 | uint64 | float64](value any) (T, bool) {
	n, ok := value.(int64)
	return T(n), ok && (T(n) < 0) == (n < 0)
}

func wholes(value any) ([]int, bool) {
	items, ok := value.([]any)
	var list []int
	for _, item := range items {
		n, isWhole := whole[int](item)
		list, ok = append(list, n), ok && isWhole
	}
	return list, ok
}

// describe spells a decoded TOML value on one line.
func describe(value any) string {
	switch value := value.(type) {
	case string:
		return strconv.Quote(value)
	case float64:
		text := fmt.Sprint(value)
		if !strings.ContainsAny(text, ".eNI") {
			text += ".0"
		}
		return text
	case map[string]any:
		return "a table"
	case []any:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = describe(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	return fmt.Sprint(value)
}

// nearestKey finds the key that was most likely meant, be it misspelt or in the wrong table.
func (r *Reader) nearestKey(key string) string {
	table, name := split(strings.ToLower(key))
	if known, ok := r.rules.OtherNames[name]; ok {
		return known
	}
	var nearest string
	var least int
	for i, f := range r.fields {
		knownTable, knownName := split(f.key)
		// The name weighs more: putting a key under the wrong header is the easier slip.
		distance := 8*levenshtein.ComputeDistance(name, knownName) + levenshtein.ComputeDistance(table, knownTable)
		if table == "" {
			knownTable, _, _ = strings.Cut(f.key, ".")
			distance = min(distance, 8*levenshtein.ComputeDistance(name, knownTable))
		}
		if i == 0 || distance < least {
			nearest, least = f.key, distance
		}
	}
	return nearest
}

// Source writes the job as a job file that reads back the same.
func Source[J any](job *J) (string, error) {
	var file strings.Builder
	var current string
	for _, f := range keysOf(job) {
		if f.optional && f.value.IsZero() || f.value.Kind() == reflect.Slice && f.value.Len() == 0 {
			continue
		}
		table, name := split(f.key)
		if table != current {
			current = table
			file.WriteString("\n[" + table + "]\n")
		}
		value := f.value.Interface()
		if duration, ok := value.(time.Duration); ok {
			value = duration.String()
		}
		if err := toml.NewEncoder(&file).SetTablesInline(true).Encode(map[string]any{name: value}); err != nil {
			return "", fmt.Errorf("%s: %w", f.key, err)
		}
	}
	return file.String(), nil
}

// Keys lists the keys of a job, each with its table, as in "optimizer.lr".
func Keys[J any](job *J) (keys []string) {
	for _, f := range keysOf(job) {
		keys = append(keys, f.key)
	}
	return keys
}
