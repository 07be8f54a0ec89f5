package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyAStoppedRunStaysFinishedUnderALongerJob(t *testing.T) {
	for _, stopped := range []bool{false, true} {
		dir, want := t.TempDir(), Result{Step: 600, Stopped: stopped}
		w := opened(t, dir, testJob)
		require.NoError(t, w.SaveCheckpoint(checkpointAt(600), &want))
		got, finished := w.Result()
		require.True(t, finished)
		require.Equal(t, want, got)
		require.NoError(t, w.Close())

		longer := testJob
		longer.Steps *= 2
		got, finished = opened(t, dir, longer).Result()
		require.Equal(t, stopped, finished)
		require.Equal(t, stopped, got.Stopped)
	}
}

func TestTheLastMembersOutliveTheWriter(t *testing.T) {
	dir := t.TempDir()
	var before []string
	for _, members := range [][]string{{"127.0.0.1:1", "127.0.0.1:2"}, {"127.0.0.1:3"}, nil, nil} {
		w := opened(t, dir, testJob)
		require.Equal(t, before, w.Members())
		require.NoError(t, w.SetMembers([]string{"127.0.0.1:9"}))
		require.NoError(t, w.SetMembers(members))
		require.Equal(t, members, w.Members())
		require.NoError(t, w.Close())
		before = members
	}
}

func TestPointsReachTheDiskWithoutAFlush(t *testing.T) {
	w := opened(t, t.TempDir(), testJob)
	reader, err := w.Reader()
	require.NoError(t, err)
	for step := int64(1); step <= 2; step++ { // the second needs the timer to be set again
		require.NoError(t, w.Append(pointAt("a", step)))
		require.Eventually(t, func() bool {
			tags, err := reader.Tags()
			return err == nil && len(tags) == 1 && tags[0].LastStep == step
		}, time.Minute, batchDelay/10)
	}
}
