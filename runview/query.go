package runview

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/store"
)

// Query selects summaries. The zero Query selects all of them.
type Query struct {
	// Tags holds tags or patterns, of which any may match. In a pattern, * stands for any text, slashes
	// included, and ? for one character. None means every tag.
	Tags []string
	// Collections keeps only the tags that are in one of these collections. None means no such limit.
	Collections []string
	// From and To are the first and the last step, both included. A To of 0 means no end.
	From, To int64
}

func (q Query) lastStep() int64 {
	if q.To == 0 {
		return math.MaxInt64
	}
	return q.To
}

func (q Query) checkSteps() error {
	if q.From < 0 || q.lastStep() < q.From {
		return fmt.Errorf("from %d to %d is not a range of steps", q.From, q.To)
	}
	return nil
}

func (q Query) selectTags(all []store.Tag) ([]store.Tag, error) {
	var names, collections []string
	for _, tag := range all {
		names, collections = append(names, tag.Name), append(collections, tag.Collections...)
	}
	matched := map[string]bool{}
	for _, pattern := range q.Tags {
		matches := matching(pattern, names)
		if len(matches) == 0 {
			return nil, fmt.Errorf("%w %q%s", store.ErrUnknownTag, pattern, suggestion(pattern, names))
		}
		for _, name := range matches {
			matched[name] = true
		}
	}
	for _, name := range q.Collections {
		if !slices.Contains(collections, name) {
			return nil, fmt.Errorf("unknown collection %q%s", name, suggestion(name, collections))
		}
	}
	return slices.DeleteFunc(all, func(tag store.Tag) bool {
		return len(q.Tags) > 0 && !matched[tag.Name] || !q.collects(tag)
	}), nil
}

func (q Query) collects(tag store.Tag) bool {
	return len(q.Collections) == 0 || slices.ContainsFunc(tag.Collections, func(name string) bool {
		return slices.Contains(q.Collections, name)
	})
}

// wildcards turns a quoted pattern into a regular expression. With path.Match, * would stop at a slash.
var wildcards = strings.NewReplacer(`\*`, `.*`, `\?`, `.`)

func matching(pattern string, names []string) []string {
	expression, err := regexp.Compile("^" + wildcards.Replace(regexp.QuoteMeta(pattern)) + "$")
	if err != nil { // it is not UTF-8, or far longer than any tag
		return nil
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !expression.MatchString(name) })
}
