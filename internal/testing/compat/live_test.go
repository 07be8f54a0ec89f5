package compat_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/testing/compat"
	"github.com/lockstep/lockstep/internal/testing/testbed"
	"github.com/lockstep/lockstep/store"
)

var (
	gauge = regexp.MustCompile(`(?m)^lockstep_\S+`)
	// varying matches the labels' values that depend on the machine or the moment.
	varying = regexp.MustCompile(`(kernel|role|worker)="[^"]*"`)
)

// Not parallel, so that no other test takes the port between its choice and its use.
func TestEventsAndMetricsKeepTheirNames(t *testing.T) {
	u, address := newUser(t, "format1"), testbed.FreeAddress(t)
	first := u.run("train", "--data", "data/orders.csv", "--target", "returned", "--set", "steps=2", "--run", "run", "--json")

	training := u.start("train", "--run", "run", "--set", "steps=100000000", "--workers", "2", "--json", "--metrics", address)
	worker, err := os.FindProcess(training.Next("worker_joined").PID)
	require.NoError(t, err)
	for training.StepOn(2); !regexp.MustCompile(`(?m)^lockstep_workers 2$`).MatchString(get(t, address, "/metrics")); {
		training.StepOn(2)
	}
	lines := []string{fmt.Sprintf("/healthz %q", get(t, address, "/healthz"))}
	for _, name := range gauge.FindAllString(get(t, address, "/metrics"), -1) {
		lines = append(lines, "/metrics "+varying.ReplaceAllString(name, "$1"))
	}
	compat.Pin(t, "routes.txt", lines)

	require.NoError(t, worker.Kill())
	training.Next("worker_left")
	lines = nil
	last := training.Kill().Lines
	onText := u.run("train", "--data", "data/orders.csv", "--set", "data.task=language", "--set", "steps=1", "--set", "model.width=8", "--json")
	for _, event := range slices.Concat(first, last, onText) {
		lines = append(lines, fields(t, testbed.ParseEvent(t, event).Event, event)...)
	}
	for _, kind := range []coordinator.EventKind{coordinator.WorkerSpare, coordinator.Advice, coordinator.Standby, coordinator.StandbyJoined, coordinator.StandbyLeft} { // this run has none
		var event strings.Builder
		require.NoError(t, report.WriteEvent(&event, store.Job{}, coordinator.Event{Kind: kind}))
		lines = append(lines, fields(t, string(kind), event.String())...)
	}
	compat.Pin(t, "events.txt", lines)
}

func get(t *testing.T, address, path string) string {
	t.Helper()
	response, err := http.Get("http://" + address + path)
	require.NoError(t, err)
	defer func() { require.NoError(t, response.Body.Close()) }()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode)
	return string(body)
}
