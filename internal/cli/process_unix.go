//go:build unix && !linux

package cli

import "syscall"

// workerAttributes puts a worker in a process group of its own, out of Ctrl-C's
// reach. If it is frozen when its launcher dies, the system sends the orphaned
// group SIGHUP and SIGCONT.
func workerAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
