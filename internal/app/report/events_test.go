package report

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/store"
)

func TestEventsHaveExactlyTheirDocumentedFields(t *testing.T) {
	e := coordinator.Event{
		Time: time.Unix(1700000000, 250e6), Step: 7, Address: "127.0.0.1:9", Name: "a\nb", PID: 42, Reason: "gone", Workers: 3,
		Result: store.Result{Step: 7, WeightsSHA256: "ab", SamplesPerSecond: 1.5, Metrics: map[string]float64{"b": math.Inf(1), "a": 0.5}},
	}
	var out strings.Builder
	for _, e.Kind = range []coordinator.EventKind{
		coordinator.Listening, coordinator.Waiting, coordinator.WorkerJoined, coordinator.WorkerLeft, coordinator.WorkerSpare, coordinator.Advice,
		coordinator.Step, coordinator.Checkpoint, coordinator.Resumed, coordinator.Done,
	} {
		require.NoError(t, WriteEvent(&out, store.Job{}, e))
	}
	//nolint:testifylint // These are lines of JSON, not one document.
	assert.Equal(t, `{"event":"listening","time":1700000000.25,"address":"127.0.0.1:9"}
{"event":"worker_joined","time":1700000000.25,"name":"a\nb","pid":42}
{"event":"worker_left","time":1700000000.25,"name":"a\nb","pid":42,"reason":"gone"}
{"event":"worker_spare","time":1700000000.25,"name":"a\nb","pid":42,"reason":"gone"}
{"event":"advice","time":1700000000.25,"step":7,"text":"gone"}
{"event":"step","time":1700000000.25,"step":7,"workers":3}
{"event":"checkpoint","time":1700000000.25,"step":7}
{"event":"resumed","time":1700000000.25,"step":7}
{"event":"done","time":1700000000.25,"step":7,"weights_sha256":"ab","samples_per_s":1.5,"metrics":{"a":0.5,"b":"Infinity"}}
`, out.String())
}
