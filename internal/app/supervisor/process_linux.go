package supervisor

import (
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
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

// start runs on a locked thread, whose timer slack the worker inherits.
//
// After each wait, as for a commit, Go's monitor thread wakes every 20 µs for a while, on a core that a worker needs.
// Slack merges those wake-ups. A worker with several threads gets none, as its threads hand work over with short sleeps.
func start(process *exec.Cmd, threads int) error {
	if threads == 1 {
		_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(time.Millisecond), 0, 0, 0) // without slack, only speed is lost
		defer func() { _ = unix.Prctl(unix.PR_SET_TIMERSLACK, 0, 0, 0, 0) }()
	}
	return process.Start()
}
