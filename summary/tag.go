package summary

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// MaxTagLength is the most bytes in a tag or a collection's name. Tags are keys in a run's database;
// those of deeply nested models stay under 200.
const MaxTagLength = 1024

// CleanTag replaces all but letters, numbers, '_', '-', '.' and '/' with '_', and drops leading slashes.
func CleanTag(name string) string {
	return strings.TrimLeft(strings.Map(cleanRune, name), "/")
}

func cleanRune(r rune) rune {
	if r == '/' || r == '-' || r == '.' || unicode.IsLetter(r) || unicode.IsNumber(r) {
		return r
	}
	return '_'
}

func checkTag(tag string) error {
	switch {
	case tag == "":
		return errors.New("summary: the tag is empty")
	case len(tag) > MaxTagLength:
		return fmt.Errorf("summary: tag %.40q… has %d bytes, over the limit of %d", tag, len(tag), MaxTagLength)
	case CleanTag(tag) != tag:
		return fmt.Errorf("summary: %q is not a valid tag; %q is", tag, CleanTag(tag))
	}
	return nil
}

// usedTags counts how often each tag, in lower case, has been asked for.
type usedTags map[string]int

// claim returns tag, with the first free suffix if it is taken.
func (used usedTags) claim(tag string) string {
	key := strings.ToLower(tag)
	n := used[key]
	used[key] = n + 1
	if n == 0 {
		return tag
	}
	for ; ; n++ {
		suffix := "_" + strconv.Itoa(n)
		if used[key+suffix] == 0 {
			used[key+suffix] = 1
			return tag + suffix
		}
	}
}
