package cell

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzScannedCellsFollowTheirGrammars(f *testing.F) {
	clockGrammar := regexp.MustCompile(`(?i)(?:^|T|,? +)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)? ?(?:Z|UTC|GMT)?(?:([+-])(\d\d):?(\d\d)?)?$`)
	roundedGrammar := regexp.MustCompile(`^\d([.,]\d+)?[eE]\+\d+$`)
	groupedGrammars := map[string]*regexp.Regexp{
		" ": regexp.MustCompile(`^[+-]?[1-9]\d{0,2}( \d{3})+([.,]\d*)?$`),
		",": regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$`),
		".": regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$`),
	}
	for seed := range strings.SplitSeq("9:05|2024-01-31t09:05:30,5Z|1 May,  9:05 PM gmt+01:00|x 9:05-0130|T 9:05+01:|9:05:3|9:05:30.|123:05|9:05   |9:05+1|9:5|"+
		"1.2E+15|1e+5|1.e+5|12e+5|1e+|-1,234.5|+12 345,|1.234.567,8|1,234,|01,234|1234,567|1,23|1,2345|123|", "|") {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		before, c, found := findClock(cell)
		m := clockGrammar.FindStringSubmatch(cell)
		if require.Equal(t, m != nil, found); found {
			require.Equal(t, cell, before+m[0])
			require.Equal(t, clock{m[1], m[2], m[3], strings.ToLower(m[4]), m[5], m[6], m[7]}, c)
		}
		require.Equal(t, roundedGrammar.MatchString(cell), IsRoundedID(cell))
		for mark, grammar := range groupedGrammars {
			require.Equal(t, grammar.MatchString(cell), isGrouped(cell, mark), mark)
		}
	})
}
