//go:build !linux

package sharedmem

import "errors"

// AllowSiblings does nothing, as only Linux can read another process's memory.
func AllowSiblings() {}

func readProcess(int, uint64, []byte) error { return errors.ErrUnsupported }
