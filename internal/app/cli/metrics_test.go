package cli_test

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

// Not parallel, so that no other test takes the port between its choice and its use.
func TestALiveRunServesMetricsAndIsPlottedAndExportedThenAndAfterACrash(t *testing.T) {
	f, address := newSmallJob(t), testbed.FreeAddress(t)
	training := f.start("train", "job.toml", "--set", "steps=100000000", "--run", "run", "--json", "--metrics", address)
	get := func(path string) string {
		response, err := http.Get("http://" + address + path)
		require.NoError(t, err)
		defer func() { assert.NoError(t, response.Body.Close()) }()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, response.StatusCode)
		return string(body)
	}
	for training.Next("step"); strings.Contains(get("/metrics"), "\nlockstep_step 0\n"); {
		training.Next("step")
	}
	assert.Contains(t, get("/metrics"), `role="working",worker="worker-1"} 1`)
	assert.Equal(t, "ok\n", get("/healthz"))

	for f.start("plot", "run").Wait().Status != 0 { // until the first points are stored
		training.Next("step")
	}
	look := func() {
		assert.Regexp(t, `^train/loss\n`, f.run("plot", "run").Stdout())
		assert.Regexp(t, `: [1-9]\d* points`, f.run("export", "run", "--format", "tensorboard", "-o", "logs").Stdout())
	}
	look()
	require.NoError(t, training.Cmd.Process.Kill())
	training.Wait()
	look()
}

func TestWrongMetricsAndLogFlagsMakeNoRun(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { assert.NoError(t, taken.Close()) }()
	for _, flag := range []string{"--metrics=9090", "--metrics=" + taken.Addr().String(), "--log-level=loud", "--log-format=xml"} {
		o := f.start("train", "job.toml", flag).Wait()
		name, _, _ := strings.Cut(flag, "=")
		assert.Equal(t, 2, o.Status, flag)
		assert.Contains(t, o.Stderr, name)
		assert.NoDirExists(t, filepath.Join(f.Path, "runs"))
	}
}

func TestAJSONLogHoldsOnlyRecordsAndThoseOfTheWorkersToo(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	var messages []string
	for line := range strings.Lines(f.run("train", "job.toml", "--log-format", "json", "--log-level", "debug").Stderr) {
		var record struct{ Level, Msg string }
		require.NoError(t, json.Unmarshal([]byte(line), &record), line)
		messages = append(messages, record.Level+" "+record.Msg)
	}
	assert.Subset(t, messages, []string{"DEBUG step", "INFO worker_joined", "INFO joined", "INFO done"})
	assert.Empty(t, f.run("train", "job.toml", "--log-format", "json", "--log-level", "error").Stderr)
}
