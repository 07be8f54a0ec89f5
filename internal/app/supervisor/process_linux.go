package supervisor

import (
	"os"
	"syscall"
)

// workerAttributes puts a worker in a process group of its own, out of Ctrl-C's
// reach, and has it killed with its launcher even if it is frozen.
func workerAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// peakMemory returns the most bytes that a process held, or 0 where that is not known.
func peakMemory(exit *os.ProcessState) uint64 {
	return uint64(exit.SysUsage().(*syscall.Rusage).Maxrss) << 10
}
