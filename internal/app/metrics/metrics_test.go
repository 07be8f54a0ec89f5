package metrics_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep/lockstep/internal/app/metrics"
	"github.com/lockstep/lockstep/store"
)

func get(status store.Status, path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	metrics.NewServer(100, func() store.Status { return status }).Handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
	return response
}

func TestWorkersOfAnyNameAreScraped(t *testing.T) {
	response := get(store.Status{Step: 7, Exchanging: 250 * time.Millisecond, Workers: []store.WorkerStatus{
		{Name: "a", Threads: 1}, {Name: "a", Threads: 2}, {Name: "a#2", Threads: 3}, {Name: "\"}\n\xff", Kernel: "\xff", Threads: 4},
	}}, "/metrics")
	assert.Equal(t, http.StatusOK, response.Code)
	for _, line := range []string{
		`step 7`, `job_steps 100`, `workers 4`, `step_phase_seconds{phase="exchanging"} 0.25`, `worker_threads{worker="a"} 1`,
		`worker_threads{worker="a#2"} 2`, `worker_threads{worker="a#2#2"} 3`, `worker_threads{worker="\"}\\n\\xff"} 4`,
	} {
		assert.Contains(t, response.Body.String(), "\nlockstep_"+line+"\n")
	}
}

func TestOnlyAStuckCoordinatorIsUnhealthy(t *testing.T) {
	assert.Equal(t, http.StatusOK, get(store.Status{}, "/healthz").Code)
	assert.Equal(t, http.StatusOK, get(store.Status{Time: time.Now()}, "/healthz").Code)
	assert.Equal(t, http.StatusServiceUnavailable, get(store.Status{Time: time.Now().Add(-time.Hour)}, "/healthz").Code)
}
