// Package jobfile reads a job file, and the --set flags after it, into a struct with toml tags.
// An error names the line and the key, and for an unknown key any known one that is close.
package jobfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lockstep/lockstep/internal/jobkey"
)

// maxJobFileBytes keeps a data file that is named as the job from being read whole.
const maxJobFileBytes = 1 << 20

// Load returns the text of the job file at path.
func Load(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text := transform.NewReader(file, unicode.BOMOverride(encoding.UTF8Validator))
	source, err := io.ReadAll(io.LimitReader(text, maxJobFileBytes+1))
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return "", fmt.Errorf("%s: a job file must be TOML text in UTF-8", path)
	case err != nil:
		return "", err
	case len(source) > maxJobFileBytes:
		return "", fmt.Errorf("%s: too large for a job file, whose limit is %d MiB", path, maxJobFileBytes>>20)
	}
	return string(source), nil
}

// HasTable reports whether source is TOML with that table.
func HasTable(source, name string) bool {
	var document map[string]any
	return checkSize([]byte(source)) == nil && toml.Unmarshal([]byte(source), &document) == nil && document[name] != nil
}

// Rules are what is particular to one kind of job. Only Finish is needed.
type Rules struct {
	// OtherNames leads from what keys are called elsewhere to ours, where spelling would not.
	OtherNames map[string]string
	// AfterFile checks the job as the file alone has it.
	AfterFile func() error
	// BeforeSet is told of each key that a --set is about to change.
	BeforeSet func(key string)
	// Finish settles what depends on several keys, and checks the job.
	Finish func(r *Reader) error
}

// A Reader knows where each key of a job was given.
type Reader struct {
	rules   Rules
	fields  []field
	origins map[string]origin
}

// An origin is where a key was given: on a line of the file, or by --set.
type origin struct {
	place  string
	inFile bool
	folder string // what paths are relative to
}

// Parse changes job, which holds the defaults, by source and then by sets. Each
// of those is KEY=VALUE, where VALUE is TOML or else a bare string. Path is the
// file that source came from, if any.
func Parse[J any](job *J, rules Rules, path, source string, sets []string) error {
	r := Reader{rules: rules, fields: keysOf(job), origins: map[string]origin{}}
	name := cmp.Or(path, "job")
	err := r.readFile(name, filepath.Dir(path), []byte(source))
	for _, set := range sets {
		if err == nil {
			err = r.readSet(set)
		}
	}
	if err == nil {
		err = rules.Finish(&r)
	}
	if fault, ok := errors.AsType[*jobkey.Error](err); ok {
		err = fmt.Errorf("%s: %w", cmp.Or(r.origins[fault.Key].place, name), err)
	}
	return err
}

// Resolve makes the path of a key absolute. One from the file is relative to the
// file's folder, and any other to the working folder. An empty one stays empty.
func (r *Reader) Resolve(key string, path *string) (err error) {
	if *path != "" && !filepath.IsAbs(*path) {
		*path, err = filepath.Abs(filepath.Join(r.origins[key].folder, *path))
	}
	return err
}

func (r *Reader) readFile(name, folder string, source []byte) error {
	if err := checkSize(source); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	var document map[string]any
	if err := toml.Unmarshal(source, &document); err != nil {
		return syntaxError(name, source, err)
	}
	lines := keyLines(source)
	err := r.assign("", document, func(key string) origin {
		for lines[key] == 0 && key != "" { // inside an inline table
			key, _ = split(key)
		}
		return origin{fmt.Sprintf("%s:%d", name, lines[key]), true, folder}
	})
	if err != nil || r.rules.AfterFile == nil {
		return err
	}
	return r.rules.AfterFile()
}

// syntaxError says where a file stops being TOML, and why.
func syntaxError(name string, source []byte, err error) error {
	syntax, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Errorf("%s: %s", name, jobkey.Printable(err.Error()))
	}
	line, column := syntax.Position()
	rest := source
	for range line - 1 {
		_, rest, _ = bytes.Cut(rest, []byte{'\n'})
	}
	// The parser would name the first byte of a character, which is not in the user's text.
	if char, size := utf8.DecodeRune(rest[min(column-1, len(rest)):]); size > 1 {
		return fmt.Errorf("%s:%d: unexpected %#U in column %d; TOML's spaces, quotes and signs are plain ASCII",
			name, line, char, utf8.RuneCount(rest[:column-1])+1)
	}
	return fmt.Errorf("%s:%d: %s", name, line, jobkey.Printable(err.Error()))
}

// keyLines returns the line on which each key and table of valid TOML first appears.
func keyLines(source []byte) map[string]int {
	lines := map[string]int{}
	var parser unstable.Parser
	parser.Reset(source)
	var table string
	line, counted := 1, 0
	for parser.NextExpression() {
		expression := parser.Expression()
		key := table
		if expression.Kind != unstable.KeyValue {
			key = ""
		}
		for parts := expression.Key(); parts.Next(); {
			part := parts.Node()
			line += strings.Count(string(source[counted:part.Raw.Offset]), "\n")
			counted = int(part.Raw.Offset)
			if key = join(key, string(part.Data)); lines[key] == 0 {
				lines[key] = line
			}
		}
		if expression.Kind != unstable.KeyValue {
			table = key
		}
	}
	return lines
}

func (r *Reader) readSet(set string) error {
	from := origin{place: "--set " + jobkey.Printable(set)}
	key, text, found := strings.Cut(set, "=")
	key, text = strings.TrimSpace(key), strings.TrimSpace(text)
	if !found || key == "" {
		return fmt.Errorf("%s: expected KEY=VALUE, as in optimizer.lr=0.01", from.place)
	}
	var value any = text
	var document map[string]any
	if toml.Unmarshal([]byte("value = "+text), &document) == nil && len(document) == 1 {
		value = document["value"]
	}
	// A column or a file may be called 2024, which is TOML too.
	if f, ok := r.field(key); ok && f.takesAsText(value) {
		if _, quoted := value.(string); !quoted {
			value = text
		}
	}
	if r.rules.BeforeSet != nil {
		r.rules.BeforeSet(key)
	}
	return r.assign(key, value, func(string) origin { return from })
}

// Given reports whether the file or a --set gave the key.
func (r *Reader) Given(key string) bool {
	_, given := r.origins[key]
	return given
}

func (r *Reader) field(key string) (field, bool) {
	for _, f := range r.fields {
		if f.key == key {
			return f, true
		}
	}
	return field{}, false
}

// assign stores a value under its key, or each value of a table under its own.
func (r *Reader) assign(key string, value any, originOf func(key string) origin) error {
	for _, f := range r.fields {
		if isNamed(f.value.Type()) && strings.HasPrefix(key+".", f.key+".") {
			return r.assignNamed(f, key, value, originOf)
		}
	}
	if f, ok := r.field(key); ok {
		r.origins[key] = originOf(key)
		return f.set(value)
	}
	isTable := key == "" || slices.ContainsFunc(r.fields, func(f field) bool { table, _ := split(f.key); return table == key })
	table, ok := value.(map[string]any)
	if !ok && isTable {
		return fmt.Errorf("%s: %s is a table of keys, not %s%s", originOf(key).place, key, describe(value), r.suggest(key))
	}
	if len(table) == 0 && !isTable {
		return fmt.Errorf("%s: unknown key %q%s", originOf(key).place, key, r.suggest(key))
	}
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if err := r.assign(join(key, name), table[name], originOf); err != nil {
			return err
		}
	}
	return nil
}

// assignNamed is assign within a table whose keys are the user's own names.
func (r *Reader) assignNamed(f field, key string, value any, originOf func(key string) origin) error {
	if table, ok := value.(map[string]any); ok {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			if err := r.assignNamed(f, key+"."+name, table[name], originOf); err != nil {
				return err
			}
		}
		return nil
	}
	r.origins[key] = originOf(key)
	name, named := strings.CutPrefix(key, f.key+".")
	entry := reflect.New(f.value.Type().Elem()).Elem()
	switch want, ok := store(entry, value); {
	case !named && entry.Kind() == reflect.String:
		return jobkey.Bad(key, `must give a string for each name, such as {name = "value"}, not %s`, describe(value))
	case !named:
		return jobkey.Bad(key, "must give a number for each name, such as {default = 10}, not %s", describe(value))
	case !ok:
		return jobkey.Bad(key, "must be %s, not %s", want, describe(value))
	}
	// The map may be shared with the defaults.
	if _, own := r.origins[f.key]; !own {
		shared := f.value.MapRange()
		copied := reflect.MakeMap(f.value.Type())
		for shared.Next() {
			copied.SetMapIndex(shared.Key(), shared.Value())
		}
		f.value.Set(copied)
		r.origins[f.key] = originOf(f.key)
	}
	f.value.SetMapIndex(reflect.ValueOf(name).Convert(f.value.Type().Key()), entry)
	return nil
}

// Outranks reports whether key was given at a later stage than other. Choosing
// another kind then drops the keys of the old one, which is otherwise an error.
func (r *Reader) Outranks(key, other string) bool {
	first, given := r.origins[key]
	second, otherGiven := r.origins[other]
	return given && (!otherGiven || !first.inFile && second.inFile)
}

func join(table, name string) string {
	if table == "" {
		return name
	}
	return table + "." + name
}
