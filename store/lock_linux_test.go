package store

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// NFS turns flock into a lock of all bytes, and refuses an exclusive one unless the file is open for writing. A local disk does the same for fcntl.
func TestEveryExclusiveLockWouldBeGrantedOverNFS(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	opened(t, dir, testJob)
	descriptors, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	var locked []string
	for _, descriptor := range descriptors {
		path, _ := os.Readlink("/proc/self/fd/" + descriptor.Name())
		if name, ours := strings.CutPrefix(path, dir+"/"); ours {
			fd, err := strconv.Atoi(descriptor.Name())
			require.NoError(t, err)
			assert.NoError(t, unix.FcntlFlock(uintptr(fd), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}), name)
			locked = append(locked, name)
		}
	}
	assert.ElementsMatch(t, []string{lockFile, databaseFile}, locked)
}
