//go:build slow && linux

package cli_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

func TestSlowNoProcessHoldsHalfOfAResultOf1GiB(t *testing.T) {
	const side = 1 << 14
	f := newFolder(t)
	a, b := f.writeArray("a.npy", side, 4), f.writeArray("b.npy", 4, side)
	for _, division := range [][]string{{"--replicas", "1"}, {"--workers", "3"}} {
		p := f.start(append([]string{"matmul", "a.npy", "b.npy", "-o", "c.npy"}, division...)...)
		p.Succeed()
		// This is the largest of the command and the workers that it waited for.
		usage, ok := p.Cmd.ProcessState.SysUsage().(*syscall.Rusage)
		require.True(t, ok)
		t.Log(division, usage.Maxrss>>10, "MiB")
		assert.Less(t, usage.Maxrss>>10, int64(512))

		file, err := os.Open(filepath.Join(f.Path, "c.npy"))
		require.NoError(t, err)
		c, err := tensorio.OpenNPY(file, 128+1<<30)
		require.NoError(t, err)
		for row := side - 1; row >= 0; row -= 127 { // one or more of every replica's share of every step
			left, err := a.Slice(0, row, row+1)
			require.NoError(t, err)
			want, err := tensor.MatMul(left, b)
			require.NoError(t, err)
			got, err := c.Part([]int{row, 0}, []int{row + 1, side})
			require.NoError(t, err)
			require.Equal(t, want.Bytes(), got.Bytes(), "row %d", row)
		}
		require.NoError(t, file.Close())
	}
}
