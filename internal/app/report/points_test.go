package report

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

// writeSeries writes these values under every name, and then meets readErr if there is one.
func writeSeries(format Format, names []string, readErr error, values ...float64) (string, error) {
	var tags []store.Tag
	for _, name := range names {
		tags = append(tags, store.Tag{Name: name})
	}
	var out strings.Builder
	err := WritePoints(&out, format, tags, func(yield func(summary.Point, error) bool) {
		for _, name := range names {
			for i, v := range values {
				yield(summary.Point{Tag: name, Step: int64(i + 1), Value: summary.ScalarValue(v)}, nil)
			}
		}
		if readErr != nil {
			yield(summary.Point{}, readErr)
		}
	})
	return out.String(), err
}

func TestEachFormatWritesEveryValueAsValidText(t *testing.T) {
	for format, want := range map[Format]string{
		CSV: "tag,step,value\nloss,1,0.1\nloss,2,-0\nloss,3,NaN\nloss,4,-Infinity\n",
		JSON: `{"tag":"loss","step":1,"value":0.1}
{"tag":"loss","step":2,"value":-0}
{"tag":"loss","step":3,"value":"NaN"}
{"tag":"loss","step":4,"value":"-Infinity"}
`,
		Table: `tag       step  value
loss         1  0.1
loss         2  -0
loss         3  NaN
loss         4  -Infinity
`,
	} {
		got, err := writeSeries(format, []string{"loss"}, nil, 0.1, math.Copysign(0, -1), math.NaN(), math.Inf(-1))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestValuesReadBackToTheSameBits(t *testing.T) {
	values := []float64{math.Inf(1), math.Inf(-1), math.MaxFloat64, math.SmallestNonzeroFloat64}
	for seed := range 200 {
		values = append(values, rapid.Float64().Example(seed))
	}
	for _, v := range values {
		back, err := strconv.ParseFloat(number(v).String(), 64)
		require.NoError(t, err)
		require.Equal(t, math.Float64bits(v), math.Float64bits(back))
	}
}

func TestTagsStayTextInASpreadsheetAndOnATerminal(t *testing.T) {
	got, err := writeSeries(CSV, []string{"=1+1", "-A1", "a,b\x1b[2J\n"}, nil, -1)
	require.NoError(t, err)
	assert.Equal(t, "tag,step,value\n'=1+1,1,-1\n'-A1,1,-1\n\"a,b\\x1b[2J\\n\",1,-1\n", got)
	assert.Equal(t, `größe 損失 \u202e\xff\t`, Printable("größe 損失 \u202e\xff\t"))
}

func TestAReadErrorIsReturnedAfterTheGoodPoints(t *testing.T) {
	broken := errors.New("broken page")
	got, err := writeSeries(CSV, []string{"a"}, broken, 1)
	require.ErrorIs(t, err, broken)
	assert.Equal(t, "tag,step,value\na,1,1\n", got)
}
