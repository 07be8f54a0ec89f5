package supervisor

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/store"
)

func TestOnlyAWorkerThatStaysOutOfTheRunIsOverdue(t *testing.T) {
	const never = time.Hour
	during := func(from, to int) func(time.Duration) bool {
		return func(now time.Duration) bool {
			return now >= time.Duration(from)*time.Second && now < time.Duration(to)*time.Second
		}
	}
	for name, c := range map[string]struct {
		present, stalled func(time.Duration) bool
		startup, after   time.Duration
		want             string
	}{
		"frozen at its start":       {during(0, 0), during(0, 0), 0, 31 * time.Second, "did not join the run within 30 s"},
		"frozen later":              {during(0, 100), during(0, 0), 0, 130 * time.Second, "left the run and was not back within 30 s"},
		"loading for long":          {during(1, 9999), during(0, 0), 0, never, ""},
		"away again and again":      {func(now time.Duration) bool { return now%(30*time.Second) == 0 }, during(0, 0), 0, never, ""},
		"its binary starts slowly":  {during(200, 9999), during(0, 0), 100 * time.Second, never, ""},
		"the coordinator stands by": {during(0, 0), during(10, 110), 0, 131 * time.Second, "did not join"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var shown strings.Builder
			var status store.Status
			start := time.Now()
			s := Supervisor{Workers: 2, Startup: c.startup, Console: report.NewConsole(&shown), Status: func() store.Status {
				if !c.stalled(time.Since(start)) {
					status = store.Status{Time: time.Now(), Workers: []store.WorkerStatus{{Name: "by hand", PID: 7}, {Name: "worker-1", PID: 6}}}
				}
				if c.present(time.Since(start)) {
					status.Workers = []store.WorkerStatus{{Name: "worker-1", PID: 7}}
				}
				return status
			}}
			ctx, stop := context.WithTimeout(t.Context(), never)
			defer stop()
			err := s.awaitAbsence(ctx, "worker-1", 7)
			assert.Equal(t, c.after, time.Since(start), name)
			if c.want == "" {
				assert.NoError(t, err, name)
				return
			}
			assert.ErrorContains(t, err, c.want, name)
			assert.Equal(t, "worker-1 (pid 7) is not in the run, and will be replaced unless it joins within 25 s\n", shown.String(), name)
		})
	}
}
