package store

import (
	"math"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

func opened(t *testing.T, dir string, job Job) *Writer {
	w, err := Open(dir, job)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, w.Close()) })
	return w
}

func TestEveryKindIsReadBackAtItsLimitAfterARewind(t *testing.T) {
	dir := t.TempDir()
	w := opened(t, dir, testJob)
	x, err := tensor.FromSlice(make([]float64, summary.MaxTensorLen), 256, 256)
	require.NoError(t, err)
	write := func(s summary.Scope) {
		s.Text("empty", "")
		s.Histogram("histogram", x)
		s.Tensor("tensor", x, summary.Collections())
		s.Text("text", strings.Repeat("é", summary.MaxTextLength/2), summary.Collections("a", "b"))
	}
	for step := range int64(3) {
		require.NoError(t, w.Record(step, write))
	}
	require.NoError(t, w.Rewind(1))
	require.NoError(t, w.Close())

	reader, err := opened(t, dir, testJob).Reader()
	require.NoError(t, err)
	recorder := summary.NewRecorder(summary.RecorderConfig{})
	write(recorder.Begin(0, 0))
	records, err := recorder.End()
	require.NoError(t, err)
	require.Len(t, records, 4)
	for _, want := range records {
		for point, err := range reader.Points(want.Tag, 0, math.MaxInt64) {
			require.NoError(t, err)
			require.Equal(t, want.Point, point)
			want.Step++
		}
		require.EqualValues(t, 2, want.Step)
	}
}

func TestATagKeepsItsKindAndCollectionsAcrossARestart(t *testing.T) {
	dir := t.TempDir()
	w := opened(t, dir, testJob)
	require.NoError(t, w.Append(pointAt("a", 1)))
	require.NoError(t, w.Close())
	w = opened(t, dir, testJob)
	for want, write := range map[string]func(summary.Scope){
		"a: step 2 has a text, but earlier steps have a scalar": func(s summary.Scope) { s.Text("a", "") },
		`a: step 2 is in the collections ["x"]`:                 func(s summary.Scope) { s.Scalar("a", 1, summary.Collections("x")) },
		"two summaries have the tag a":                          func(s summary.Scope) { s.Scalar("a", 1); s.Scalar("a", 1, summary.Sum()) },
		"has no name":                                           func(s summary.Scope) { s.Scalar("", 1) },
	} {
		require.ErrorContains(t, w.Record(2, write), want)
	}
	require.NoError(t, w.Record(2, func(s summary.Scope) { s.Scalar("a", 1) }))
}

func TestLargeValuesDoNotPileUpInMemory(t *testing.T) {
	synctest.Test(t, appendLargeValues) // where the clock stands still, only their size can have them written
}

func appendLargeValues(t *testing.T) {
	w := opened(t, t.TempDir(), testJob)
	text, err := summary.TextValue(strings.Repeat("a", summary.MaxTextLength))
	require.NoError(t, err)
	const steps = maxBatchSize*pointBytes/summary.MaxTextLength + 1
	for step := range int64(steps) {
		require.NoError(t, w.Append(summary.Point{Tag: "text", Step: step, Value: text}))
	}
	require.Equal(t, 1, w.committed().Tags)
}
