package jobfile

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// suggest returns the end of an error about an unknown key: the keys that were likely meant, or else those of its table.
func (r *Reader) suggest(key string) string {
	table, name := split(strings.ToLower(key))
	if known, ok := r.rules.OtherNames[name]; ok {
		return "; did you mean " + known + "?"
	}
	var longer, siblings []string
	for _, f := range r.fields {
		if knownTable, knownName := split(f.key); knownTable == table {
			if siblings = append(siblings, knownName); strings.HasPrefix(knownName, name+"_") {
				longer = append(longer, f.key)
			}
		}
	}
	switch nearest, isClose := r.nearestKey(table, name); {
	case len(longer) > 0:
		return "; did you mean " + strings.Join(longer, " or ") + "?"
	case isClose:
		return "; did you mean " + nearest + "?"
	case table == "" || len(siblings) == 0:
		return ""
	}
	return "; [" + table + "] has " + strings.Join(slices.Compact(siblings), ", ")
}

// nearestKey finds the key that was most likely meant, be it misspelt or in the wrong table.
// It is close if a slip or two of the fingers could explain the name.
func (r *Reader) nearestKey(table, name string) (nearest string, isClose bool) {
	// The name weighs more: putting a key under the wrong header is the easier slip.
	const nameWeight = 8
	least := -1
	consider := func(key, knownName string, tableDistance int) {
		slips := levenshtein.ComputeDistance(name, knownName)
		allowed := max(len(knownName)/3, 1)
		if isSwapped(name, knownName) {
			slips = 1
		}
		if distance := nameWeight*slips + tableDistance; slips <= allowed && slips < len(knownName) && (least < 0 || distance < least) {
			nearest, least = key, distance
		}
	}
	for _, f := range r.fields {
		knownTable, knownName := split(f.key)
		consider(f.key, knownName, levenshtein.ComputeDistance(table, knownTable))
		if outermost, _, inTable := strings.Cut(f.key, "."); table == "" && inTable {
			consider(f.key, outermost, 0)
		}
	}
	return nearest, least >= 0
}

// isSwapped reports whether two names differ only in the order of two neighbouring letters.
func isSwapped(a, b string) bool {
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}
