package summary

import (
	"log/slog"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/tensor"
)

func TestTagsAreCleanUniqueAndTheSameAtEveryStep(t *testing.T) {
	r := NewRecorder(RecorderConfig{Every: map[string]int64{"rare": 0}})
	for step := range int64(2) {
		s := r.Begin(step, 0).In("/my layer/")
		s.Scalar("loss", 1, Collections("rare"))
		for _, name := range []string{"Loss", "loss_1", "é½%"} {
			s.Scalar(name, -math.NaN())
		}
		records, err := r.End()
		require.NoError(t, err)
		require.True(t, s.Skip())
		require.Len(t, records, 3)
		for i, tag := range []string{"Loss_1", "loss_1_1", "é½_"} {
			require.Equal(t, Point{"my_layer/" + tag, step, []string{"default"}, ScalarValue(math.NaN())}, records[i].Point)
			data, err := records[i].AppendBinary(nil)
			require.NoError(t, err)
			var back Record
			for cut := range data {
				require.Error(t, back.UnmarshalBinary(data[:cut]))
			}
			require.NoError(t, back.UnmarshalBinary(data))
			require.Equal(t, records[i], back)
		}
		_, err = Combine(append(records, records[0]))
		require.ErrorContains(t, err, "two summaries have the tag my_layer/Loss_1")
	}
	r.Begin(1, 0).Scalar("/", 1)
	_, err := r.End()
	require.ErrorContains(t, err, "no name")
}

func TestAChangedNameGetsOneNotice(t *testing.T) {
	var log strings.Builder
	r := NewRecorder(RecorderConfig{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	for step := range int64(3) {
		s := r.Begin(step, 0).In("my layer")
		s.Scalar("my loss", 1, Family("my family"))
		s.Scalar("clean", 1)
	}
	require.Equal(t, 3, strings.Count(log.String(), "\n"))
	require.Contains(t, log.String(), `name="my loss" using=my_loss`)
}

func TestASummaryIsWrittenWhenAnyOfItsCollectionsIsDue(t *testing.T) {
	r := NewRecorder(RecorderConfig{Every: map[string]int64{DefaultCollection: 2, "third": 3, "never": 0}})
	steps := map[string][]int64{}
	for step := int64(1); step <= 4; step++ {
		s := r.Begin(step, 0)
		s.Scalar("x", 1)
		s.Scalar("x", 1, Collections("third", "never"))
		s.Histogram("x", tensor.Tensor{}, Collections("never")) // it is not even looked at
		s.Scalar("x", 1, Collections())
		s.Scalar("x", 1, Collections("unlisted"))
		records, err := r.End()
		require.NoError(t, err)
		for _, record := range records {
			steps[record.Tag] = append(steps[record.Tag], record.Step)
		}
	}
	require.Equal(t, map[string][]int64{"x": {2, 4}, "x_1": {3}, "x_3": {1, 2, 3, 4}, "x_4": {1, 2, 3, 4}}, steps)
}

func TestOtherReplicasAllocateNothing(t *testing.T) {
	r := NewRecorder(RecorderConfig{Replicas: 3})
	x := tensor.Scalar(1.0)
	require.Zero(t, testing.AllocsPerRun(10, func() {
		s := r.Begin(1, 1).In("my layer").In("inner")
		s.Scalar("mean", 1, Collections("a", "b"), Family("f"))
		s.Histogram("x", x)
		s.Tensor("x", x, LastReplica())
		s.Text("note", "text")
		if records, err := r.End(); records != nil || err != nil {
			t.Fatal(records, err)
		}
	}))
}
