package cli

import "syscall"

// workerAttributes puts a worker in a process group of its own, out of Ctrl-C's reach.
func workerAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
