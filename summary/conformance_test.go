package summary

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/conformance"
)

func quietRecorder(replicas int) *Recorder {
	return NewRecorder(RecorderConfig{Replicas: replicas, Logger: slog.New(slog.DiscardHandler)})
}

func TestConformanceCleanTag(t *testing.T) {
	conformance.Replay(t, "clean_tag", func(t *testing.T, c struct{ Name, Want string }) {
		assert.Equal(t, c.Want, CleanTag(c.Name))
	})
}

func TestConformanceSummaryScope(t *testing.T) {
	type scopeCase struct {
		Outer []string
		Calls []struct {
			Name, Family, Tag, Scope string
			DefaultName              string `json:"default_name"`
		}
	}
	conformance.Replay(t, "summary_scope", func(t *testing.T, c scopeCase) {
		r := quietRecorder(3)
		for replica, chosen := range []Option{{}, Mean(), LastReplica()} {
			s := r.Begin(1, replica)
			for _, name := range c.Outer {
				s = s.In(name)
			}
			for _, call := range c.Calls {
				slot := s.Claim(call.Name, Family(call.Family), DefaultName(call.DefaultName), chosen)
				assert.Equal(t, call.Tag, slot.Tag())
				assert.Equal(t, call.Scope+"inner", slot.Scope().Claim("inner").Tag())
			}
			_, err := r.End()
			require.NoError(t, err)
		}
	})
}

func TestConformanceDeliberateDifferences(t *testing.T) {
	r := quietRecorder(1)
	for step := range int64(2) { // names are unique within a step, not within a graph
		s := r.Begin(step, 0)
		for _, name := range []string{"损失", "_x", "-x"} {
			assert.Equal(t, name, s.Claim(name).Tag())
		}
		assert.Equal(t, "f/f/Summary", s.Claim("", Family("f"), DefaultName("Summary")).Tag())
		assert.Equal(t, "outer/loss", s.In("outer").Claim("loss/").Tag())
		_, err := r.End()
		require.NoError(t, err)
	}
	r.Begin(1, 0).Scalar("", 1)
	_, err := r.End()
	require.ErrorContains(t, err, "has no name")
}
