package page

import (
	"encoding/json"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

// write adds to the run in dir, which it makes if need be.
func write(t testing.TB, dir string, add func(*store.Writer)) string {
	t.Helper()
	w, err := store.Open(dir, store.Job{Program: "test", Replicas: 4})
	require.NoError(t, err)
	add(w)
	require.NoError(t, w.Close())
	return dir
}

func scalars(t testing.TB, tag string, from, to int64, value func(step int64) float64) func(*store.Writer) {
	return func(w *store.Writer) {
		for step := from; step <= to; step++ {
			if err := w.Append(summary.Point{Tag: tag, Step: step, Value: summary.ScalarValue(value(step))}); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func constant(v float64) func(int64) float64 { return func(int64) float64 { return v } }

func open(t testing.TB, name, dir string) Run {
	t.Helper()
	view, err := runview.Open(t.Context(), dir)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, view.Close()) })
	return Run{Name: name, View: view}
}

func serve(t testing.TB, dir string) http.Handler { return Handler([]Run{open(t, "run", dir)}) }

func request(h http.Handler, host, path string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil)
	r.Host = host
	h.ServeHTTP(w, r)
	return w
}

func get[T any](t testing.TB, h http.Handler, path string) (answer T) {
	t.Helper()
	w := request(h, "localhost", path)
	require.Equal(t, http.StatusOK, w.Code, w.Body.String())
	require.NoError(t, json.Unmarshal(w.Body.Bytes(), &answer))
	return answer
}

func TestOnlyLoopbackHostsAreServed(t *testing.T) {
	t.Parallel()
	h := serve(t, write(t, t.TempDir(), func(*store.Writer) {}))
	for _, path := range []string{"/", "/main.js", "/uplot/LICENSE", "/api/runs", "/api/runs/0/timeline"} {
		for _, host := range []string{"127.0.0.1:80", "LocalHost:9", "[::1]:9", "localhost"} {
			w := request(h, host, path)
			assert.Equal(t, http.StatusOK, w.Code, host+path)
			assert.Contains(t, w.Header().Get("Content-Security-Policy"), "default-src 'none'")
		}
		for _, host := range []string{"", "other.test", "localhost.other.test:80", "127.0.0.1.other.test", "192.0.2.1"} {
			assert.Equal(t, http.StatusForbidden, request(h, host, path).Code, host+path)
		}
	}
}

func TestListeningIsForLoopbackAlone(t *testing.T) {
	t.Parallel()
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		_, err := Listen(address)
		assert.ErrorContains(t, err, "not on loopback")
	}
	listener, err := Listen("127.0.0.1:0")
	require.NoError(t, err)
	assert.NoError(t, listener.Close())
}

func TestBadRequestsAreToldWhy(t *testing.T) {
	t.Parallel()
	h := serve(t, write(t, t.TempDir(), scalars(t, "loss", 1, 3, constant(1))))
	for _, query := range []string{"", "tag=*", "tag=loss&from=x", "tag=loss&to=-1", "tag=loss&from=3&to=2"} {
		assert.Equal(t, http.StatusBadRequest, request(h, "localhost", "/api/runs/0/series?"+query).Code, query)
	}
	assert.Equal(t, http.StatusNotFound, request(h, "localhost", "/api/runs/1/series?tag=loss").Code)
	w := request(h, "localhost", "/api/runs/0/series?tag=los")
	assert.Equal(t, http.StatusNotFound, w.Code)
	assert.Contains(t, w.Body.String(), `did you mean "loss"`)
}

func TestThinningKeepsSpikesAndZoomingGivesEveryPoint(t *testing.T) {
	t.Parallel()
	odd := map[int64]float64{777: math.MaxFloat64, 12_345: -math.MaxFloat64, 15_000: math.NaN(), 20_000: math.Inf(1)}
	h := serve(t, write(t, t.TempDir(), scalars(t, "x", 1, 20_000, func(step int64) float64 {
		return odd[step] + float64(step%4/3)
	})))
	whole := get[drawing](t, h, "/api/runs/0/series?tag=x")
	assert.LessOrEqual(t, len(whole.Points), maxPoints+2)
	assert.Contains(t, whole.Points, [2]float64{777, math.MaxFloat64})
	assert.Contains(t, whole.Points, [2]float64{12_345, -math.MaxFloat64})
	assert.Equal(t, []note{{15_000, "NaN"}, {20_000, "+Inf"}}, whole.NotFinite)
	assert.InDelta(t, 0.25, whole.Means[1][1], 1e-12, "the mean, not the middle of the extremes")
	assert.Equal(t, [][2]float64{{102, 0}, {103, 1}, {104, 0}}, get[drawing](t, h, "/api/runs/0/series?tag=x&from=102&to=104").Points)
	assert.Equal(t, "+Inf", get[[]overview](t, h, "/api/runs")[0].Tags[0].Last)
}

func TestAPollReadsOnlyNewPointsUnlessTheSeriesHasShrunk(t *testing.T) {
	t.Parallel()
	dir := write(t, t.TempDir(), scalars(t, "x", 1, 2, constant(1)))
	h := serve(t, dir)
	points := func() [][2]float64 { return get[drawing](t, h, "/api/runs/0/series?tag=x").Points }
	assert.Equal(t, [][2]float64{{1, 1}, {2, 1}}, points())
	// No real run repeats a step with another value. Here that shows which steps are read again.
	write(t, dir, func(w *store.Writer) {
		require.NoError(t, w.Rewind(1))
		scalars(t, "x", 2, 3, constant(5))(w)
	})
	assert.Equal(t, [][2]float64{{1, 1}, {2, 1}, {3, 5}}, points())
	write(t, dir, func(w *store.Writer) { require.NoError(t, w.Rewind(2)) })
	assert.Equal(t, [][2]float64{{1, 1}, {2, 5}}, points())
}

func TestHistogramsAreSpreadOverTheRunAndTextsAreTheLatest(t *testing.T) {
	t.Parallel()
	h := serve(t, write(t, t.TempDir(), func(w *store.Writer) {
		for step := range int64(100) {
			require.NoError(t, w.Record(step+1, func(s summary.Scope) {
				s.Histogram("h", tensor.Scalar(2.0))
				s.Text("t", "<b>")
			}))
		}
	}))
	var steps, want []int64
	for _, drawn := range get[drawing](t, h, "/api/runs/0/series?tag=h").Histograms {
		steps = append(steps, drawn.Step)
		assert.Equal(t, [][3]float64{{2, 2, 1}}, drawn.Buckets)
	}
	for step := int64(1); step < 100; step += 4 {
		want = append(want, step)
	}
	assert.Equal(t, append(want, 100), steps)
	texts := get[drawing](t, h, "/api/runs/0/series?tag=t").Notes
	require.Len(t, texts, maxNotes)
	assert.Equal(t, note{100, "<b>"}, texts[maxNotes-1])
}

func TestTheTimelineFollowsLossesAndRollbacks(t *testing.T) {
	t.Parallel()
	events := []store.Event{
		{Kind: "hosts", Step: 1, Worker: "a", Detail: "0-1"},
		{Kind: "hosts", Step: 1, Worker: "b", Detail: "2-3"},
		{Kind: "worker_left", Step: 4, Worker: "b"},
		{Kind: "hosts", Step: 5, Worker: "a", Detail: "0-3"},
		{Kind: "hosts", Step: 20, Worker: "c", Detail: "1, 3-99"},
		{Kind: "hosts", Step: 21, Worker: "d"},
		{Kind: "resumed", Step: 10},
	}
	got := get[timeline](t, serve(t, write(t, t.TempDir(), func(w *store.Writer) {
		for _, event := range events {
			require.NoError(t, w.AddEvent(event))
		}
	})), "/api/runs/0/timeline")
	assert.Equal(t, [][]stay{{{1, "a"}}, {{1, "a"}, {11, "c"}}, {{1, "b"}, {5, "a"}}, {{1, "b"}, {5, "a"}, {11, "c"}}}, got.Replicas)
	assert.Len(t, got.Events, 2)
}

func TestARunThatIsRemovedOrReplacedHasGone(t *testing.T) {
	t.Parallel()
	dir := write(t, t.TempDir(), scalars(t, "x", 1, 2, constant(1)))
	h := serve(t, dir)
	state := func() string { return get[[]overview](t, h, "/api/runs")[0].State }
	assert.Equal(t, "stopped", state())
	require.NoError(t, os.RemoveAll(dir))
	assert.Equal(t, "gone", state())
	write(t, dir, scalars(t, "x", 1, 3, constant(2)))
	assert.Equal(t, "gone", state())
}

// BenchmarkOpeningTenMillionPoints times what a new server does before the page has its first chart.
func BenchmarkOpeningTenMillionPoints(b *testing.B) {
	dir := b.TempDir()
	for _, tag := range "abcdefghij" {
		write(b, dir, scalars(b, string(tag), 1, 1_000_000, func(step int64) float64 { return float64(step % 97) }))
	}
	for b.Loop() {
		h := serve(b, dir)
		get[[]overview](b, h, "/api/runs")
		get[drawing](b, h, "/api/runs/0/series?tag=a")
	}
}

func TestTheOverviewSaysWhyEachSpareIsOne(t *testing.T) {
	t.Parallel()
	h := serve(t, write(t, t.TempDir(), func(w *store.Writer) {
		w.SetStatus(store.Status{Workers: []store.WorkerStatus{{Name: "a", Role: "working"}, {Name: "b", Role: "spare"}}})
		require.NoError(t, w.AddEvent(store.Event{Kind: "worker_spare", Worker: "b", Detail: "it is slow"}))
	}))
	assert.Equal(t, []string{"", "it is slow"}, get[[]overview](t, h, "/api/runs")[0].WhySpare)
}
