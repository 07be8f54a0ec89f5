package cli

import "syscall"

// workerAttributes puts a worker in a process group of its own, out of Ctrl-C's
// reach, and has it killed with its launcher even if it is frozen.
func workerAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
