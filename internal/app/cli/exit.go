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
	error
	status int
}

func (e exitError) Unwrap() error { return e.error }

// badInput marks an error from reading what the user has named, unless the machine is at fault.
// A scheduler gives a job up for good on bad input, and tries again after a failure.
func badInput(err error) error {
	if isMachineFault(err) {
		return err
	}
	return exitError{err, statusBadInput}
}

// wrongPaths are the system's answers to a path that can never work.
var wrongPaths = []error{
	fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, syscall.EROFS,
	syscall.ENOTDIR, syscall.EISDIR, syscall.ELOOP, syscall.ENAMETOOLONG, syscall.EINVAL, syscall.ENXIO,
}

// isMachineFault is true where a file has failed for any other reason, such as an I/O error or a full disk.
func isMachineFault(err error) bool {
	_, ofFile := errors.AsType[*fs.PathError](err)
	_, ofSystem := errors.AsType[syscall.Errno](err)
	_, ofAddress := errors.AsType[*net.OpError](err)
	return (ofFile || ofSystem) && !ofAddress && !slices.ContainsFunc(wrongPaths, func(wrong error) bool { return errors.Is(err, wrong) })
}
