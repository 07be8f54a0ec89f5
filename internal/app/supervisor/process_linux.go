package supervisor

import (
	"os"
	"syscall"
)

// workerAttributes puts a worker in its own process group, so that Ctrl-C reaches only the launcher.
// Linux kills the worker when the launcher dies, even if the worker is frozen.
func workerAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// peakMemory returns the most bytes that a process held.
func peakMemory(exit *os.ProcessState) uint64 {
	return uint64(exit.SysUsage().(*syscall.Rusage).Maxrss) << 10
}
