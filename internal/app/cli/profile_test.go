package cli_test

import (
	"compress/gzip"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWorkerWritesItsProfile(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	coordinator := f.start("coordinator", "job.toml", "--run", "run", "--json")
	join := []string{"worker", "--join", coordinator.Next("listening").Address, "--cpu-profile"}
	for _, path := range []string{"job.toml", "run/run.db", "missing/worker.prof"} {
		assert.Contains(t, f.refusal(2, append(join, path)...), "cannot write "+path)
	}

	f.run(append(join, "worker.prof")...)
	coordinator.Succeed()
	unzipped, err := gzip.NewReader(strings.NewReader(f.contents("worker.prof")))
	require.NoError(t, err)
	profile, err := io.ReadAll(unzipped)
	require.NoError(t, err)
	assert.Contains(t, string(profile), "nanoseconds")
}
