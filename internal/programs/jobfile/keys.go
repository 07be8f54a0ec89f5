package jobfile

import (
	"encoding"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/lockstep/lockstep/internal/jobkey"
)

// A field is one key of the job file, bound to its place in a job.
type field struct {
	key      string // with its table, as in "optimizer.lr"
	value    reflect.Value
	optional bool // zero means that it is not set
	// keepsEmpty is for a list tagged omitnil, where an empty list is set and only nil is not.
	keepsEmpty bool
}

// keysOf lists the keys in the order of the job's declaration, which is the
// only place that a new key needs to be named.
func keysOf[J any](job *J) []field { return fieldsOf("", reflect.ValueOf(job).Elem()) }

// A Table is a field of a job that holds keys which are known only at run time.
type Table struct {
	// Name is empty for keys that join the table around them.
	Name string
	// Keys is nil, or points to a struct with toml tags.
	Keys any
}

// fieldsOf leaves out unexported fields and those tagged "-". The keys of an embedded struct join its table,
// as do those behind a field tagged ",inline", which is a nameless [Table]. Of two keys with one name, the first counts.
func fieldsOf(prefix string, table reflect.Value) []field {
	var fields []field
	for declared, value := range table.Fields() {
		name, option, _ := strings.Cut(declared.Tag.Get("toml"), ",")
		if !declared.IsExported() || name == "-" {
			continue
		}
		if name == "" && !declared.Anonymous {
			name = strings.ToLower(declared.Name)
		}
		_, isText := value.Addr().Interface().(encoding.TextUnmarshaler)
		late, isLate := value.Interface().(Table)
		if option == "inline" {
			late, isLate = Table{Keys: value.Interface()}, true
		}
		if isLate {
			if late.Keys == nil {
				continue
			}
			name, value = late.Name, reflect.ValueOf(late.Keys).Elem()
		}
		switch {
		case isText || value.Kind() != reflect.Struct:
			fields = append(fields, field{prefix + name, value, option == "omitempty" || option == "omitnil", option == "omitnil"})
		case name == "":
			fields = append(fields, fieldsOf(prefix, value)...)
		default:
			fields = append(fields, fieldsOf(prefix+name+".", value)...)
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(fields, func(f field) bool {
		repeated := seen[f.key]
		for key := f.key; key != ""; key, _ = split(key) { // A table hides a later key of its name too.
			seen[key] = true
		}
		return repeated
	})
}

// Places yields each key of a job, with a pointer to its value.
func Places[J any](job *J) iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for _, f := range keysOf(job) {
			if !yield(f.key, f.value.Addr().Interface()) {
				return
			}
		}
	}
}

// split returns a key's table, empty at the top level, and its name there.
func split(key string) (table, name string) {
	dot := strings.LastIndexByte(key, '.')
	return key[:max(dot, 0)], key[dot+1:]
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
		var entries []string
		for _, name := range slices.Sorted(maps.Keys(value)) {
			entries = append(entries, jobkey.Printable(name)+" = "+describe(value[name]))
		}
		return "{" + strings.Join(entries, ", ") + "}"
	case []any:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = describe(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	return fmt.Sprint(value)
}

// Source writes the job as a job file that reads back the same.
func Source[J any](job *J) (string, error) {
	var file strings.Builder
	var current string
	fields := keysOf(job)
	// TOML opens a table once, and the top level before any.
	first := map[string]int{"": -1}
	for i, f := range slices.Backward(fields) {
		if table, _ := split(f.key); table != "" {
			first[table] = i
		}
	}
	slices.SortStableFunc(fields, func(a, b field) int {
		tableA, _ := split(a.key)
		tableB, _ := split(b.key)
		return first[tableA] - first[tableB]
	})
	for _, f := range fields {
		isList := f.value.Kind() == reflect.Slice
		if f.optional && (f.value.IsZero() || isList && f.value.Len() == 0 && !f.keepsEmpty) {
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
		if paths, ok := value.(jobkey.Paths); ok && len(paths) <= 1 {
			value = paths.First()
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

// Optional reports whether a key is tagged omitempty or omitnil.
func Optional[J any](job *J, key string) bool {
	return slices.ContainsFunc(keysOf(job), func(f field) bool { return f.key == key && f.optional })
}
