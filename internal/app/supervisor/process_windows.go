package supervisor

import (
	"os"
	"os/exec"
	"syscall"
)

// workerAttributes puts a worker in its own process group, so that Ctrl-C reaches only the launcher.
func workerAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// peakMemory returns 0, which stands for an unknown size.
func peakMemory(*os.ProcessState) uint64 { return 0 }

func start(process *exec.Cmd, _ int) error { return process.Start() }
