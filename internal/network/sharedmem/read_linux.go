package sharedmem

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// AllowSiblings lets the parent's other children read this process's memory, where Yama would forbid that.
func AllowSiblings() {
	_ = unix.Prctl(unix.PR_SET_PTRACER, uintptr(os.Getppid()), 0, 0, 0) // it fails without Yama, and then nothing forbids it
}

func readProcess(pid int, address uint64, into []byte) error {
	for len(into) > 0 { // a call reads 2 GiB at most
		local := unix.Iovec{Base: &into[0]}
		local.SetLen(len(into))
		n, err := unix.ProcessVMReadv(pid, []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(into)}}, 0)
		if err != nil {
			return err
		}
		if n == 0 {
			return io.ErrNoProgress
		}
		address, into = address+uint64(n), into[n:]
	}
	return nil
}
