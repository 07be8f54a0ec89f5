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

// checkNames refuses a tag or a collection that matches nothing.
func (q Query) checkNames(all []store.Tag) error {
	var collections []string
	for _, tag := range all {
		collections = append(collections, tag.Collections...)
	}
	names := namesOf(all)
	for _, pattern := range q.Tags {
		if len(matching(pattern, names)) == 0 {
			return fmt.Errorf("%w %q%s", store.ErrUnknownTag, pattern, suggestion(pattern, names))
		}
	}
	for _, name := range q.Collections {
		if !slices.Contains(collections, name) {
			return fmt.Errorf("unknown collection %q%s", name, suggestion(name, collections))
		}
	}
	return nil
}

func (q Query) selectTags(all []store.Tag) []store.Tag {
	names, matched := namesOf(all), map[string]bool{}
	for _, pattern := range q.Tags {
		for _, name := range matching(pattern, names) {
			matched[name] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(tag store.Tag) bool {
		return len(q.Tags) > 0 && !matched[tag.Name] || !q.collects(tag)
	})
}

func namesOf(tags []store.Tag) []string {
	names := make([]string, len(tags))
	for i, tag := range tags {
		names[i] = tag.Name
	}
	return names
}

func (q Query) isPassedBy(tags []store.Tag) bool {
	return slices.ContainsFunc(tags, func(tag store.Tag) bool { return tag.LastStep > q.lastStep() })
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
