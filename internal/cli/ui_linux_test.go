package cli_test

import (
	"io"
	"net/http"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUIServesARunOnLoopbackUntilItIsInterrupted(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	f.run("train", "job.toml", "--run", "first")
	refused := f.start("ui", "first", "--listen", ":0").wait()
	assert.Equal(t, 2, refused.status)
	assert.Contains(t, refused.stderr, "not on loopback")
	assert.Contains(t, f.start("ui", "first", "frist").wait().stderr, `did you mean "first"`)

	p := f.start("ui", "first")
	require.True(t, p.stdout.Scan())
	response, err := http.Get(regexp.MustCompile(`http://127\.0\.0\.1:\d+/`).FindString(p.stdout.Text()) + "api/runs")
	require.NoError(t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.Contains(t, string(body), `"name":"first","state":"finished"`)
	require.NoError(t, p.cmd.Process.Signal(os.Interrupt))
	p.succeed()
}
