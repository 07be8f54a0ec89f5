//go:build unix && !linux

package supervisor

import (
	"os"
	"os/exec"
	"syscall"
)

// workerAttributes puts a worker in its own process group, so that Ctrl-C reaches only the launcher.
// If the worker is frozen when the launcher dies, the system sends its group SIGHUP and SIGCONT.
func workerAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}

// peakMemory returns 0, which stands for an unknown size.
func peakMemory(*os.ProcessState) uint64 { return 0 }

func start(process *exec.Cmd, _ int) error { return process.Start() }
