package summary

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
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

func TestOtherReplicasAllocateNothing(t *testing.T) {
	r := NewRecorder(RecorderConfig{Replicas: 2})
	require.Zero(t, testing.AllocsPerRun(10, func() {
		r.Begin(1, 1).In("my layer").Scalar("mean", 1, Collections("a", "b"))
		if records, err := r.End(); records != nil || err != nil {
			t.Fatal(records, err)
		}
	}))
}
