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
	f.Write("c.npy", "an older file")
	before := f.files()
	p := f.start("matmul", "a.npy", "b.npy", "-o", "c.npy", "--json")
	p.Next("worker_joined")
	require.NoError(t, p.Cmd.Process.Signal(syscall.SIGINT))
	o := p.Wait()
	assert.Equal(t, 130, o.Status)
	assert.Contains(t, o.Stderr, "c.npy was not written")
	assert.Equal(t, before, f.files())
	assert.Equal(t, "an older file", f.contents("c.npy"))
}
