// Package metrics serves a coordinator's status over HTTP, for Prometheus and for health checks.
package metrics

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/store"
)

const (
	// stuckAfter is how old a healthy status may be. A coordinator renews it several times a second,
	// however long a step takes, but a slow disk can hold it up.
	stuckAfter = time.Minute
	// A scrape is a few kilobytes, so a client that needs longer has stalled.
	requestTimeout = 10 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 16 << 10
)

// NewServer returns a server of /metrics and /healthz, for a job of the given length.
func NewServer(steps int64, status func() store.Status) *http.Server {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{steps, status}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	started := time.Now()
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		last := status().Time
		if last.IsZero() {
			last = started
		}
		if age := time.Since(last); age > stuckAfter {
			http.Error(w, fmt.Sprintf("the coordinator has been stuck for %s", age.Round(time.Second)), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	})
	return &http.Server{
		Handler: mux, ReadTimeout: requestTimeout, WriteTimeout: requestTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
	}
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("lockstep_"+name, help, labels, nil)
}

// All are gauges, since even the step goes back at a rollback.
var (
	step          = describe("step", "The last step that is over.")
	jobSteps      = describe("job_steps", "The job's length in steps.")
	checkpoint    = describe("checkpoint_step", "The step of the last checkpoint.")
	speed         = describe("samples_per_second", "The speed of the run.")
	stepTime      = describe("step_duration_seconds", "A step's time, averaged over recent steps.")
	phaseTime     = describe("step_phase_seconds", "How a step's time divides.", "phase")
	workers       = describe("workers", "The workers that are connected.")
	workerInfo    = describe("worker_info", "Always 1; the labels describe a worker.", "worker", "role", "kernel")
	workerThreads = describe("worker_threads", "The threads that a worker computes on.", "worker")
	workerTime    = describe("worker_phase_seconds", "A worker's time in a step, averaged over recent steps.", "worker", "phase")
)

type collector struct {
	steps  int64
	status func() store.Status
}

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{step, jobSteps, checkpoint, speed, stepTime, phaseTime, workers, workerInfo, workerThreads, workerTime} {
		out <- d
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	gauge := func(d *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
	}
	s := c.status()
	gauge(step, float64(s.Step))
	gauge(jobSteps, float64(c.steps))
	gauge(checkpoint, float64(s.Checkpoint))
	gauge(speed, s.SamplesPerSecond)
	gauge(stepTime, s.StepTime.Seconds())
	gauge(phaseTime, s.Computing.Seconds(), "computing")
	gauge(phaseTime, s.Exchanging.Seconds(), "exchanging")
	gauge(phaseTime, s.Applying.Seconds(), "applying")
	gauge(workers, float64(len(s.Workers)))

	// A label that is not UTF-8 would panic, and two workers of one name would fail the whole scrape.
	taken := map[string]bool{}
	for _, w := range s.Workers {
		name := report.Printable(w.Name)
		for n := 2; taken[name]; n++ {
			name = report.Printable(w.Name) + "#" + strconv.Itoa(n)
		}
		taken[name] = true
		gauge(workerInfo, 1, name, w.Role, report.Printable(w.Kernel))
		gauge(workerThreads, float64(w.Threads), name)
		gauge(workerTime, w.Computing.Seconds(), name, "computing")
		gauge(workerTime, w.Applying.Seconds(), name, "applying")
	}
}
