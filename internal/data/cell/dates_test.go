package cell

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDatesReadTheSameHoweverTheyAreWritten(t *testing.T) {
	for _, cell := range []string{
		"2024-01-31", "2024/1/31", "31.01.2024", "1/31/24", "31-Jan-24", "Wednesday, January 31st, 2024",
		"2024-01-31T01:00:00.000+01:00", "1/31/2024 12:00 AM", "20240131",
	} {
		seconds, err := ParseDate(cell, 0).In(new(string), cell)
		require.NoError(t, err)
		assert.EqualValues(t, 1706659200, seconds, cell)
	}
}

func TestAYearOfTwoDigitsLiesInTheHundredFromTheStart(t *testing.T) {
	for _, c := range []struct {
		start      int
		text, want string
	}{{0, "15/06/68", "2068"}, {0, "15/06/69", "1969"}, {1930, "15/06/68", "1968"}, {1930, "15/06/29", "2029"}, {1900, "15/06/00", "1900"}} {
		short, long := ParseDate(c.text, c.start), ParseDate("15/06/"+c.want, c.start)
		assert.Equal(t, long.Seconds[0], short.Seconds[0], c)
		assert.True(t, short.ShortYear && !long.ShortYear)
	}
}
