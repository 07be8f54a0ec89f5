package cli_test

import (
	"bytes"
	"compress/gzip"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASignalDuringTokenisingLeavesNoPartialFile(t *testing.T) {
	t.Parallel()
	f := newTextJob(t)
	// Blank lines take long to read, and fill no disk.
	var member bytes.Buffer
	w := gzip.NewWriter(&member)
	_, err := w.Write(bytes.Repeat([]byte("\n"), 1<<20))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	f.Write("texts/blank.jsonl.gz", strings.Repeat(member.String(), 5000))
	cached := func() []string {
		paths, _ := filepath.Glob(filepath.Join(f.Path, "cache", "lockstep", "tokens", "*"))
		return paths
	}

	p := f.start("train", "text.toml")
	require.Eventually(t, func() bool { return len(cached()) > 0 }, time.Minute, time.Millisecond)
	p.Signal(p.Cmd.Process.Pid, syscall.SIGINT)
	assert.Equal(t, 130, p.Wait().Status)
	assert.Empty(t, cached())
}
