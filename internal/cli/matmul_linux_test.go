package cli_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnInterruptedMatmulLeavesTheOldResultAndNothingElse(t *testing.T) {
	t.Parallel()
	f, _ := newMatmulFolder(t)
	f.writeArray("a.npy", 1<<15, 1)
	f.writeArray("b.npy", 1, 1<<15)
	f.write("c.npy", "an older file")
	before := f.files()
	p := f.start("matmul", "a.npy", "b.npy", "-o", "c.npy", "--json")
	p.next("worker_joined")
	require.NoError(t, p.cmd.Process.Signal(syscall.SIGINT))
	o := p.wait()
	assert.Equal(t, 130, o.status)
	assert.Contains(t, o.stderr, "c.npy was not written")
	assert.Equal(t, before, f.files())
	assert.Equal(t, "an older file", f.contents("c.npy"))
}
