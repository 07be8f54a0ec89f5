package coordinator_test

import (
	"crypto/sha256"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/runoptions"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/runview"
)

// slowed has each replica of heavyWalk hash so many bytes as well.
func slowed(bytes int) replica.Factory {
	return func(spec replica.Spec) (replica.Program, error) {
		program, err := heavyWalk(spec)
		compute, ballast := program.Compute, make([]byte, bytes)
		program.Compute = func(c *replica.Context) error {
			ballast[0] = sha256.Sum256(ballast)[0]
			return compute(c)
		}
		return program, err
	}
}

func statusOf(t *testing.T, dir string) string {
	t.Helper()
	run, err := runview.Open(t.Context(), dir)
	require.NoError(t, err)
	snapshot, snapshotErr := report.ReadSnapshot(t.Context(), run, dir)
	events, err := run.Events(t.Context())
	var text strings.Builder
	require.NoError(t, errors.Join(snapshotErr, err, run.Close(), report.WriteStatus(&text, snapshot, events)))
	return text.String()
}

func TestASlowWorkerBecomesASpareAndTheStatusSaysWhy(t *testing.T) {
	r := startWatched(t, heavyConfig(t, 2, time.Hour), runoptions.Options{})
	for name, bytes := range map[string]int{"quick": 64 << 10, "slow": 32 << 20} {
		r.running.Go(func() { _ = replica.Work(t.Context(), r.worker(name), slowed(bytes)) }) // it ends with the test
	}
	spare := r.await(t, ofKind(coordinator.WorkerSpare))
	assert.Equal(t, "slow", spare.Name)
	assert.Regexp(t, `^it takes .* for a replica, and the fastest worker `, spare.Reason)
	want := "\nslow   " + spare.Reason + "\n"
	for !strings.Contains(statusOf(t, r.config.Dir), want) { // the status and the stored events lag a little
		r.awaitSteps(t, 1)
	}
	r.stop(t)
	assert.Contains(t, statusOf(t, r.config.Dir), want)
}
