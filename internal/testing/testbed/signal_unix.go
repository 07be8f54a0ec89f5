//go:build unix

package testbed

import (
	"syscall"

	"github.com/stretchr/testify/require"
)

// Signal sends a signal to the program or to one of its workers, or to a group if pid is negative.
func (p *Process) Signal(pid int, signal syscall.Signal) {
	p.t.Helper()
	require.NoError(p.t, syscall.Kill(pid, signal))
}
