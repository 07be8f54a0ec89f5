package train

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxJobFileBytes keeps a data file that is named as the job from being read whole.
const maxJobFileBytes = 1 << 20

// ReadJob reads a job file, whose paths are relative to its folder, and then
// applies sets. Each is KEY=VALUE, where VALUE is TOML or else a bare string,
// and a path is relative to the working folder.
//
// An empty path means the job on the embedded digits or, if sets name
// data.train, a file with no keys.
func ReadJob(path string, sets []string) (Job, error) {
	if path == "" {
		if slices.ContainsFunc(sets, namesOwnData) {
			return parseJob("", "", sets)
		}
		return parseJob("", digitsJob, sets)
	}
	file, err := os.Open(path)
	if err != nil {
		return Job{}, err
	}
	defer func() { _ = file.Close() }()
	text := transform.NewReader(file, unicode.BOMOverride(encoding.UTF8Validator))
	source, err := io.ReadAll(io.LimitReader(text, maxJobFileBytes+1))
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return Job{}, fmt.Errorf("%s: a job file must be TOML text in UTF-8", path)
	case err != nil:
		return Job{}, err
	case len(source) > maxJobFileBytes:
		return Job{}, fmt.Errorf("%s: too large for a job file, whose limit is %d MiB", path, maxJobFileBytes>>20)
	}
	return parseJob(path, string(source), sets)
}

// ParseJob is like [ReadJob] for the text of a job file, such as the source
// that a run stores. Paths are relative to the working folder.
func ParseJob(source string, sets []string) (Job, error) {
	return parseJob("", source, sets)
}

func namesOwnData(set string) bool {
	key, value, _ := strings.Cut(set, "=")
	return strings.TrimSpace(key) == inputTrain && !strings.Contains(value, digitsPath)
}

// A jobReader builds a Job from its defaults, a file and overrides, in that order.
type jobReader struct {
	job     Job
	origins map[string]origin // of each key that was given
}

// An origin is where a key was given: on a line of the file, or by --set.
type origin struct {
	place  string
	inFile bool
	folder string // what paths are relative to
}

func parseJob(path, source string, sets []string) (Job, error) {
	r := jobReader{job: defaultJob(), origins: map[string]origin{}}
	name := cmp.Or(path, "job")
	err := r.readFile(name, filepath.Dir(path), []byte(source))
	for _, set := range sets {
		if err == nil {
			err = r.readSet(set)
		}
	}
	if err == nil {
		err = r.finish()
	}
	if fault, ok := errors.AsType[*keyError](err); ok {
		err = fmt.Errorf("%s: %w", cmp.Or(r.origins[fault.key].place, name), err)
	}
	if err != nil {
		return Job{}, err
	}
	return r.job, nil
}

func (r *jobReader) readFile(name, folder string, source []byte) error {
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
	if err != nil {
		return err
	}
	return r.job.checkLength()
}

// syntaxError says where a file stops being TOML, and why.
func syntaxError(name string, source []byte, err error) error {
	syntax, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Errorf("%s: %s", name, printable(err.Error()))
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
	return fmt.Errorf("%s:%d: %s", name, line, printable(err.Error()))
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

func (r *jobReader) readSet(set string) error {
	from := origin{place: "--set " + printable(set)}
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
	if f, ok := r.field(key); ok && f.value.Type().Name() == "string" {
		if _, quoted := value.(string); !quoted {
			value = text
		}
	}
	switch key {
	case "epochs":
		r.job.Steps = 0
	case "steps":
		r.job.Epochs = 0
	}
	return r.assign(key, value, func(string) origin { return from })
}

func (r *jobReader) field(key string) (field, bool) {
	for _, f := range r.job.fields() {
		if f.key == key {
			return f, true
		}
	}
	return field{}, false
}

// assign stores a value under its key, or each value of a table under its own.
func (r *jobReader) assign(key string, value any, originOf func(key string) origin) error {
	if f, ok := r.field(key); ok {
		r.origins[key] = originOf(key)
		return f.set(value)
	}
	fields := r.job.fields()
	isTable := slices.ContainsFunc(fields, func(f field) bool { table, _ := split(f.key); return table == key })
	table, ok := value.(map[string]any)
	if !ok && isTable {
		return fmt.Errorf("%s: %s is a table of keys, not %s; did you mean %s?",
			originOf(key).place, key, describe(value), nearestKey(key, fields))
	}
	if len(table) == 0 && !isTable {
		return fmt.Errorf("%s: unknown key %q; did you mean %s?", originOf(key).place, key, nearestKey(key, fields))
	}
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if err := r.assign(join(key, name), table[name], originOf); err != nil {
			return err
		}
	}
	return nil
}

// finish settles what depends on several keys, and checks the result.
func (r *jobReader) finish() error {
	job := &r.job
	if job.Model.Kind == "linear" && r.outranks("model.kind", "model.hidden") {
		job.Model.Hidden = nil
	}
	if job.Optimizer.Kind == "adamw" && r.outranks("optimizer.kind", "optimizer.momentum") {
		job.Optimizer.Momentum = 0
	}
	for key, path := range job.paths() {
		if *path == "" || key == inputTrain && *path == digitsPath || filepath.IsAbs(*path) {
			continue
		}
		absolute, err := filepath.Abs(filepath.Join(r.origins[key].folder, *path))
		if err != nil {
			return err
		}
		*path = absolute
	}
	return job.check()
}

// outranks reports whether key was given at a later stage than other. Choosing
// another kind then drops the keys of the old one, which is otherwise an error.
func (r *jobReader) outranks(key, other string) bool {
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

// printable keeps a user's text on one line, and out of the terminal's control.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
