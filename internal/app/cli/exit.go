package cli

import (
	"errors"
	"io/fs"
	"net"
	"slices"
	"syscall"
)

const (
	statusFailed   = 1
	statusBadInput = 2
	statusSignal   = 128 // plus the signal's number
)

// exitError is an error with an exit status other than statusFailed.
type exitError struct {
	err    error
	status int
}

func (e exitError) Error() string { return e.err.Error() }
func (e exitError) Unwrap() error { return e.err }

// badInput marks err as the user's mistake, unless the machine is at fault. The difference matters
// to a scheduler, which retries a job after a failure but not after bad input.
func badInput(err error) error {
	if isMachineFault(err) {
		return err
	}
	return exitError{err, statusBadInput}
}

// wrongPaths are the errors that the system returns for a path that can never work.
var wrongPaths = []error{
	fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, syscall.EROFS,
	syscall.ENOTDIR, syscall.EISDIR, syscall.ELOOP, syscall.ENAMETOOLONG, syscall.EINVAL, syscall.ENXIO,
}

// isMachineFault reports whether a file operation failed for a reason other than a wrong path, such as an I/O error or a full disk.
func isMachineFault(err error) bool {
	_, ofFile := errors.AsType[*fs.PathError](err)
	_, ofSystem := errors.AsType[syscall.Errno](err)
	_, ofAddress := errors.AsType[*net.OpError](err)
	return (ofFile || ofSystem) && !ofAddress && !slices.ContainsFunc(wrongPaths, func(wrong error) bool { return errors.Is(err, wrong) })
}
