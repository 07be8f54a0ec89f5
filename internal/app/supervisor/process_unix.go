//go:build unix && !linux

package supervisor

import (
	"os"
	"syscall"
)

// workerAttributes puts a worker in a process group of its own, out of Ctrl-C's
// reach. If it is frozen when its launcher dies, the system sends the orphaned
// group SIGHUP and SIGCONT.
func workerAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}

func peakMemory(*os.ProcessState) uint64 { return 0 }
