package table

import (
	"encoding/json"
	"math"
	"strings"

	"github.com/lockstep/lockstep/internal/data/cell"
)

// A member is a key of a JSON object, with its value as a cell.
type member struct {
	key, text string
	isNumber  bool // by its bytes; most passes want the values of few keys
	nested    bool
}

// number returns NaN for any other value, and for a number that no model can take.
func (m *member) number() (float64, error) {
	if !m.isNumber {
		return math.NaN(), nil
	}
	number, ok := cell.ParseDecimal(m.text)
	switch {
	case !ok:
		return 0, errNoObject
	case !cell.Usable(number):
		return math.NaN(), nil
	}
	return number, nil
}

// appendMembers cuts an object into its members. Unlike encoding/json, it takes the NaN and Infinity that Python
// writes, and keeps a number's digits. It leaves escapes to that package.
func appendMembers(members []member, object string) ([]member, error) {
	rest, ok := cutMark(object, '{')
	for first := true; ok; first = false {
		if after, closed := cutMark(rest, '}'); closed && after == "" {
			return members, nil
		}
		if !first {
			if rest, ok = cutMark(rest, ','); !ok {
				break
			}
		}
		var m member
		if m.key, rest, ok = cutString(rest); ok {
			rest, ok = cutMark(rest, ':')
		}
		if ok {
			rest, ok = m.cutValue(rest)
		}
		members = append(members, m)
	}
	return nil, errNoObject
}

func skipSpaces(text string) string {
	for text != "" && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	return text
}

// cutMark also passes the spaces around the mark.
func cutMark(text string, mark byte) (rest string, ok bool) {
	if text = skipSpaces(text); text == "" || text[0] != mark {
		return text, false
	}
	return skipSpaces(text[1:]), true
}

// stringEnd returns the length of the quoted string that text begins with, or 0.
func stringEnd(text string) (end int, escaped bool) {
	if text == "" || text[0] != '"' {
		return 0, false
	}
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '"':
			return i + 1, escaped
		case '\\':
			i, escaped = i+1, true
		}
	}
	return 0, false
}

func cutString(text string) (value, rest string, ok bool) {
	end, escaped := stringEnd(text)
	switch {
	case end == 0:
		return "", "", false
	case !escaped:
		return trim(text[1 : end-1]), text[end:], true
	}
	var unescaped string
	err := json.Unmarshal([]byte(text[:end]), &unescaped)
	return trim(unescaped), text[end:], err == nil
}

func (m *member) cutValue(text string) (rest string, ok bool) {
	switch {
	case text == "":
		return "", false
	case text[0] == '"':
		m.text, rest, ok = cutString(text)
		return rest, ok
	case text[0] == '{' || text[0] == '[':
		m.nested = true
		return cutNested(text)
	}
	end := 0
	for end < len(text) && inNumber[text[end]] {
		end++
	}
	if end > 0 && !strings.HasPrefix(text, "-I") {
		m.text, m.isNumber = text[:end], true
		return text[end:], true
	}
	for _, word := range [...]string{"null", "NaN", "true", "false", "Infinity", "-Infinity"} {
		if rest, ok = strings.CutPrefix(text, word); ok {
			if word != "null" && word != "NaN" {
				m.text = word
			}
			break
		}
	}
	return rest, ok
}

var inNumber = func() (bytes [256]bool) {
	for _, c := range "0123456789+-.eE" {
		bytes[c] = true
	}
	return bytes
}()

// cutNested passes a list or an object, whose content is of no use.
func cutNested(text string) (rest string, ok bool) {
	for depth := 0; text != ""; {
		step := 1
		switch text[0] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case '"':
			if step, _ = stringEnd(text); step == 0 {
				return "", false
			}
		}
		if text = text[step:]; depth == 0 {
			return text, true
		}
	}
	return "", false
}
