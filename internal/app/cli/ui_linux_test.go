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
	refused := f.start("ui", "first", "--listen", ":0").Wait()
	assert.Equal(t, 2, refused.Status)
	assert.Contains(t, refused.Stderr, "not on loopback")
	assert.Contains(t, f.start("ui", "first", "frist").Wait().Stderr, `did you mean "first"`)

	p := f.start("ui", "first")
	response, err := http.Get(regexp.MustCompile(`http://127\.0\.0\.1:\d+/`).FindString(p.Says("http://")) + "api/runs")
	require.NoError(t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.Contains(t, string(body), `"name":"first","state":"finished"`)
	require.NoError(t, p.Cmd.Process.Signal(os.Interrupt))
	p.Succeed()
}
