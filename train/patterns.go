package train

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/tensor"
)

// wildcards turns a quoted pattern into a regular expression, in which * also spans dots and slashes.
var wildcards = strings.NewReplacer(`\*`, `.*`, `\?`, `.`)

// matchWeights returns the sorted names that match any of a key's patterns. A pattern that matches none is a slip.
func matchWeights(key string, patterns []string, weights map[string]tensor.Tensor) (matched []string, err error) {
	names := slices.Sorted(maps.Keys(weights))
	for _, pattern := range patterns {
		expression, err := regexp.Compile("(?s)^" + wildcards.Replace(regexp.QuoteMeta(pattern)) + "$")
		if err != nil || !slices.ContainsFunc(names, expression.MatchString) {
			return nil, jobkey.Bad(key, "has the pattern %.80q, which matches no weight; the weights are %s", pattern, listNames(names))
		}
		matched = append(matched, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !expression.MatchString(name) })...)
	}
	slices.Sort(matched)
	return slices.Compact(matched), nil
}

// listNames keeps a large model's names to one line.
func listNames(names []string) string {
	const shown = 20
	list := jobkey.Printable(strings.Join(names[:min(len(names), shown)], ", "))
	if len(names) > shown {
		list += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	return list
}
