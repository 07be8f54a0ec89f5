package tensorio

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzADictsEntryFollowsItsGrammar(f *testing.F) {
	grammar := regexp.MustCompile(`^\s*['"](\w+)['"]\s*:\s*('[^']*'|"[^"]*"|\([^()]*\)|\w+|\[)\s*,?`)
	for _, text := range []string{
		"'descr': '<f4', 'x'", "\n\"shape\" :( 2, 3 ) ,}", "'a':True}", "'a': [('b'", "'a': ((1),)", "'a': 'b", "'a': (", "'': 1", "a': 1", "'a: 1", "'a' 1", "'a':", "",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var want, got [3]string
		if m := grammar.FindStringSubmatch(text); m != nil {
			want = [3]string{m[1], m[2], text[len(m[0]):]}
		}
		got[0], got[1], got[2] = cutDictEntry(text)
		require.Equal(t, want, got)
	})
}
