package tensorio

import "strings"

// cutDictEntry reads the first entry of an NPY header, which is a Python dict. The value is as it is
// written: a string, a tuple, a word, or the bracket that opens a list. It is empty if there is no entry.
//
// A regular expression would add a third of a megabyte to every program that loads a model.
func cutDictEntry(text string) (key, value, rest string) {
	const spaces = "\t\n\f\r "
	rest, opened := cutAny(strings.TrimLeft(text, spaces), `'"`)
	key = leadingWord(rest)
	rest, closed := cutAny(rest[len(key):], `'"`)
	rest, assigned := cutAny(strings.TrimLeft(rest, spaces), ":")
	rest = strings.TrimLeft(rest, spaces)
	if value = leadingValue(rest); !opened || key == "" || !closed || !assigned || value == "" {
		return "", "", ""
	}
	return key, value, strings.TrimPrefix(strings.TrimLeft(rest[len(value):], spaces), ",")
}

func cutAny(text, chars string) (rest string, found bool) {
	if text == "" || strings.IndexByte(chars, text[0]) < 0 {
		return text, false
	}
	return text[1:], true
}

func leadingWord(text string) string {
	return text[:len(text)-len(strings.TrimLeft(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"))]
}

func leadingValue(text string) string {
	if text == "" {
		return ""
	}
	switch text[0] {
	case '\'', '"':
		if end := strings.IndexByte(text[1:], text[0]); end >= 0 {
			return text[:end+2]
		}
	case '(':
		if end := strings.IndexAny(text[1:], "()"); end >= 0 && text[1+end] == ')' {
			return text[:end+2]
		}
	case '[':
		return "["
	}
	return leadingWord(text)
}
