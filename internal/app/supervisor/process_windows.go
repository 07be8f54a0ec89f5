package supervisor

import (
	"os"
	"syscall"
)

// workerAttributes puts a worker in a process group of its own, out of Ctrl-C's reach.
func workerAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func peakMemory(*os.ProcessState) uint64 { return 0 }
