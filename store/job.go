package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Job says what a run computes. Its identity is all but Steps, Source, Metadata and the inputs' paths.
type Job struct {
	// Program is "train", "matmul" or the name of a user's program.
	Program  string `json:"program"`
	Seed     uint64 `json:"seed"`
	Replicas int    `json:"replicas"`
	// Steps is the run's length, which may change on resuming.
	Steps int64 `json:"steps"`
	// FixedLength says that the program depends on Steps, as under a schedule, so that it may not change.
	FixedLength bool `json:"fixed_length,omitempty"`
	// Settings are the program's own, without paths or the length.
	Settings json.RawMessage `json:"settings,omitempty"`
	Inputs   []Input         `json:"inputs,omitempty"`
	// Every gives the steps between writes of each summary collection: 0 means never, and one that is
	// not listed is written at every step.
	Every map[string]int64 `json:"every,omitempty"`
	// Source is the resolved job file, for people and for resuming from the folder alone.
	Source string `json:"source,omitempty"`
	// Metadata is what it takes to use the weights, such as a model's preprocessing.
	Metadata map[string]string `json:"metadata,omitempty"`
}

// Input is a file that a job reads.
type Input struct {
	Name   string `json:"name"`
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// Fingerprint reads the file at path and describes it, with an absolute path, as the input called name.
func Fingerprint(name, path string) (Input, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return Input{}, err
	}
	// Workers read an input again, and by byte ranges, which a pipe does not allow.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return Input{}, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return Input{}, err
	}
	size, sum, err := digest(file)
	if err := errors.Join(err, file.Close()); err != nil {
		return Input{}, err
	}
	return Input{Name: name, Path: path, Size: size, SHA256: sum}, nil
}

func digest(r io.Reader) (size int64, sum string, err error) {
	hash := sha256.New()
	size, err = io.Copy(hash, r)
	return size, hex.EncodeToString(hash.Sum(nil)), err
}

// Differences lists, sorted, how other's identity differs from j's, as in "optimizer.lr: 0.001, now 0.01".
// Steps counts only under FixedLength.
func (j Job) Differences(other Job) []string {
	fixed := j.FixedLength || other.FixedLength
	lines := slices.Concat(
		differences(j.identity(fixed), other.identity(fixed)),
		differences(flattenSettings(j.Settings), flattenSettings(other.Settings)),
	)
	slices.Sort(lines)
	return slices.Compact(lines)
}

// Keys returns the job's identity and its length as text, under the keys that [Job.Differences] uses.
func (j Job) Keys() map[string]string {
	keys := j.identity(true)
	maps.Copy(keys, flattenSettings(j.Settings))
	return keys
}

func differences(before, after map[string]string) []string {
	var lines []string
	for key, old := range before {
		if now, ok := after[key]; !ok {
			lines = append(lines, fmt.Sprintf("%s: %s, now unset", key, old))
		} else if now != old {
			lines = append(lines, fmt.Sprintf("%s: %s, now %s", key, old, now))
		}
	}
	for key, now := range after {
		if _, ok := before[key]; !ok {
			lines = append(lines, fmt.Sprintf("%s: unset, now %s", key, now))
		}
	}
	return lines
}

func (j Job) identity(withSteps bool) map[string]string {
	fields := map[string]string{
		"program":      strconv.Quote(j.Program),
		"seed":         strconv.FormatUint(j.Seed, 10),
		"replicas":     strconv.Itoa(j.Replicas),
		"fixed length": strconv.FormatBool(j.FixedLength),
	}
	if withSteps {
		fields["steps"] = strconv.FormatInt(j.Steps, 10)
	}
	for _, input := range j.Inputs {
		fields["input "+keyText(input.Name)] = fmt.Sprintf("%d bytes with SHA-256 %s", input.Size, input.SHA256)
	}
	for name, every := range j.Every {
		fields["every."+keyText(name)] = strconv.FormatInt(every, 10)
	}
	return fields
}

// keyText quotes a name that would not print as itself.
func keyText(name string) string {
	if quoted := strconv.Quote(name); name == "" || quoted != `"`+name+`"` {
		return quoted
	}
	return name
}

// flattenSettings gives each setting under its dotted key, free of spacing, key order and the spelling of numbers.
func flattenSettings(settings json.RawMessage) map[string]string {
	if len(settings) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(settings))
	decoder.UseNumber()
	var root any
	if err := decoder.Decode(&root); err != nil {
		return map[string]string{"settings": strconv.Quote(string(settings))}
	}
	fields := map[string]string{}
	switch root := root.(type) {
	case nil:
	case map[string]any:
		flattenObject(fields, "", root)
	default:
		fields["settings"] = settingText(root)
	}
	return fields
}

func flattenObject(fields map[string]string, prefix string, object map[string]any) {
	for name, value := range object {
		key := prefix + keyText(name)
		if strings.Contains(name, ".") {
			key = prefix + strconv.Quote(name)
		}
		if inner, ok := value.(map[string]any); ok && len(inner) > 0 {
			flattenObject(fields, key+".", inner)
		} else {
			fields[key] = settingText(value)
		}
	}
}

func settingText(value any) string {
	var parts []string
	switch value := value.(type) {
	case nil:
		return "null"
	case string:
		return strconv.Quote(value)
	case json.Number:
		// Integers stay as written, since a float64 would merge large ones.
		if f, err := value.Float64(); err == nil && strings.ContainsAny(value.String(), ".eE") {
			return strconv.FormatFloat(f, 'g', -1, 64)
		}
	case []any:
		for _, item := range value {
			parts = append(parts, settingText(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, strconv.Quote(name)+": "+settingText(value[name]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return fmt.Sprint(value)
}

func (j Job) validate() error {
	if j.Steps < 0 || j.Replicas < 0 {
		return fmt.Errorf("a job cannot have %d steps and %d replicas", j.Steps, j.Replicas)
	}
	if len(j.Settings) > 0 && !json.Valid(j.Settings) {
		return errors.New("the job's settings are not JSON")
	}
	for _, name := range slices.Sorted(maps.Keys(j.Every)) {
		if j.Every[name] < 0 {
			return fmt.Errorf("collection %q cannot be written every %d steps", name, j.Every[name])
		}
	}
	seen := map[string]bool{}
	for _, input := range j.Inputs {
		if seen[input.Name] {
			return fmt.Errorf("the job has two inputs called %q", input.Name)
		}
		seen[input.Name] = true
	}
	return nil
}

func (j Job) clone() Job {
	j.Settings, j.Inputs, j.Every = slices.Clone(j.Settings), slices.Clone(j.Inputs), maps.Clone(j.Every)
	return j
}
