package compat_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// walk visits the leaves of a JSON text, with paths such as .workers[].pid.
func walk(t *testing.T, text string, visit func(path string, leaf any)) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var root any
	require.NoError(t, decoder.Decode(&root), text)
	var descend func(path string, value any)
	descend = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, inner := range value {
				descend(path+"."+key, inner)
			}
		case []any:
			for _, inner := range value {
				descend(path+"[]", inner)
			}
		default:
			visit(path, value)
		}
	}
	descend("", root)
}

// counts are the fields that are always whole. Any other number may be so by chance.
var counts = []string{"step", "steps", "last_step", "checkpoint", "pid", "workers", "threads", "rows", "from", "count"}

// fields returns a line for each field of the JSON texts, with its type.
func fields(t *testing.T, label string, texts ...string) (lines []string) {
	t.Helper()
	for _, text := range texts {
		walk(t, text, func(path string, leaf any) {
			kind := "null"
			switch leaf := leaf.(type) {
			case string, bool:
				kind = fmt.Sprintf("%T", leaf)
			case json.Number:
				kind = "number"
				if _, err := leaf.Int64(); err == nil && slices.Contains(counts, path[strings.LastIndex(path, ".")+1:]) {
					kind = "integer"
				}
			}
			lines = append(lines, label+" "+path+" "+kind)
		})
	}
	return lines
}

// values returns a line for each field of the JSON texts, with all its values in order.
func values(t *testing.T, label string, texts ...string) (lines []string) {
	t.Helper()
	columns := map[string][]string{}
	for _, text := range texts {
		walk(t, text, func(path string, leaf any) { columns[path] = append(columns[path], fmt.Sprint(leaf)) })
	}
	for path, column := range columns {
		lines = append(lines, label+" "+path+" "+outline(column))
	}
	return lines
}

// outline spells out what is short, and gives the checksum of anything else.
func outline(items []string) string {
	text := fmt.Sprintf("%q", items)
	if len(text) <= 150 {
		return text
	}
	return fmt.Sprintf("%d values from %.40q, sha256 %.12x", len(items), items[0], sha256.Sum256([]byte(text)))
}

func marshal(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}
