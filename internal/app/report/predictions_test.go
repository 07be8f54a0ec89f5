package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/model"
)

func TestLabelsStayAsSpelledUnlessTheyWouldRun(t *testing.T) {
	for _, label := range []string{"yes", "-1", "+2.5e3", "-0,5", "007", "a=b", "two\nlines", "می\u200cشود"} {
		assert.Equal(t, label, labelCell(label))
	}
	for _, label := range []string{"=1+1", "-1+1", "+A1", "@SUM(A1)", "\t=1", " =1", "-", "-inf"} {
		assert.Equal(t, "'"+label, labelCell(label))
	}
	assert.Equal(t, `\x1b[2J`, labelCell("\x1b[2J"))
}

func TestPredictionsAreCSV(t *testing.T) {
	var text strings.Builder
	p := NewPredictions(&text, nil, []model.Column{{Name: "prediction", Classes: []string{"a,b", "=c"}}, {Name: "probability_a,b"}, {Name: "probability_=c"}})
	p.Add(nil, []float64{1, float64(float32(0.1)), float64(float32(0.9))})
	require.NoError(t, p.Flush())
	assert.Equal(t, "prediction,\"probability_a,b\",probability_=c\n'=c,0.1,0.9\n", text.String())
}

func TestATasksColumnsStayTextAndKeepTheirUnits(t *testing.T) {
	var text strings.Builder
	p := NewPredictions(&text, nil, []model.Column{{Name: "=sum", Scale: 2}, {Name: "\x1b[2J", Classes: []string{"no", "@yes"}}})
	p.Add(nil, []float64{1234567.891, 1})
	require.NoError(t, p.Flush())
	assert.Equal(t, "'=sum,\\x1b[2J\n1.234567891e+06,'@yes\n", text.String())
}

func TestAFilesNameStaysText(t *testing.T) {
	var text strings.Builder
	p := NewPredictions(&text, []string{"file"}, []model.Column{{Name: "y"}})
	for _, name := range []string{"a/é, \"b\".png", "=1+1.png", "two\nlines\x1b[2J.png", "\x9b2J.png"} {
		p.Add([]string{FileCell(name)}, []float64{1})
	}
	require.NoError(t, p.Flush())
	assert.Equal(t, `file,y
"a/é, ""b"".png",1
'=1+1.png,1
two\nlines\x1b[2J.png,1
\x9b2J.png,1
`, text.String())
}
