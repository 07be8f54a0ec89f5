package cli

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

func plural[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

var plainWord = regexp.MustCompile(`^[\w./:@%+,-]+$`)

// shellWord quotes s where a shell would not take it as it stands.
func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// tomlString quotes s, so that a column named 7 or true is still a name. TOML reads JSON's strings.
func tomlString(s string) string {
	quoted, _ := json.Marshal(s) // A string cannot fail.
	return string(quoted)
}

// tomlStrings gives one string as it is, and several as a list.
func tomlStrings(list []string) string {
	if len(list) == 1 {
		return tomlString(list[0])
	}
	quoted, _ := json.Marshal(list) // Strings cannot fail.
	return string(quoted)
}
