package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/store"
)

func TestASparesReasonIsItsLatestUnlessItHasWorkedSince(t *testing.T) {
	spare := store.WorkerStatus{Name: "w", PID: 1, Role: "spare"}
	event := func(kind string, step int64, detail string) store.Event {
		return store.Event{Kind: kind, Step: step, Worker: "w", PID: 1, Detail: detail}
	}
	for later, want := range map[store.Event]string{
		event("worker_spare", 9, "far"):                            "far",
		event("hosts", 6, "0-3"):                                   "slow",
		event("hosts", 7, ""):                                      "slow",
		event("hosts", 7, "0-3"):                                   "",
		event("worker_joined", 7, ""):                              "",
		{Kind: "worker_spare", Worker: "w", PID: 2, Detail: "far"}: "slow",
	} {
		assert.Equal(t, want, WhySpare(spare, []store.Event{event("worker_spare", 5, "slow"), later}), later)
	}
	spare.Role = "joining"
	assert.Empty(t, WhySpare(spare, []store.Event{event("worker_spare", 5, "slow")}))
}

func TestASparesReasonStaysText(t *testing.T) {
	var s Snapshot
	s.Run.Status.Workers = []store.WorkerStatus{{Name: "w", Role: "spare"}}
	var out strings.Builder
	require.NoError(t, WriteStatus(&out, s, []store.Event{{Kind: "worker_spare", Worker: "w", Detail: "\x1b[2J"}}))
	assert.Contains(t, out.String(), "spare  why\nw      \\x1b[2J\n")
}
