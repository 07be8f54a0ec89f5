package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// changesIn lists, sorted, how other's identity differs from j's, as in "optimizer.lr: 0.001, now 0.01".
// Steps counts only under FixedLength. A program may come to declare that, and still resume its runs.
func (j Job) changesIn(other Job) []string {
	fixed := j.FixedLength || other.FixedLength
	j.FixedLength = fixed
	lines := slices.Concat(
		differences(j.identity(fixed), other.identity(fixed)),
		differences(flattenSettings(j.Settings), flattenSettings(other.Settings)),
	)
	slices.Sort(lines)
	return slices.Compact(lines)
}

// Keys returns the job's identity and its length as text, under dotted keys such as "optimizer.lr".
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
