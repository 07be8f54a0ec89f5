package runview

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

func TestQueriesSelectAndMistakesGetTheNearestMatch(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "digits")
	w, err := store.Open(dir, store.Job{Steps: 5})
	require.NoError(t, err)
	for i := range 10 {
		tag := []string{"train/loss", "train/rate"}[i%2]
		require.NoError(t, w.Append(summary.Point{Tag: tag, Step: int64(i/2 + 1), Value: summary.ScalarValue(float64(i))}))
	}
	require.NoError(t, w.AddEvent(store.Event{Kind: "done"}))
	require.NoError(t, w.Close())

	_, err = Open(t.Context(), dir+"z")
	require.ErrorContains(t, err, fmt.Sprintf("did you mean %q?", dir))
	run, err := Open(t.Context(), dir)
	require.NoError(t, err)
	_, err = run.Tags(t.Context(), Query{Tags: []string{"rat"}})
	require.EqualError(t, err, `unknown tag "rat"; did you mean "train/rate"?`)
	var values []float64
	for p, err := range run.Points(t.Context(), Query{Tags: []string{"*lo?s"}, From: 2, To: 3}) {
		require.NoError(t, err)
		values = append(values, p.Value.Scalar())
	}
	require.Equal(t, []float64{2, 4}, values)
	events, err := run.Events(t.Context())
	require.NoError(t, err)
	require.Len(t, events, 1)
	require.Equal(t, "done", events[0].Kind)
}
