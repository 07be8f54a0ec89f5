//go:build !linux

package wire

import "errors"

// AllowSiblings does nothing, as only Linux has loans.
func AllowSiblings() {}

func readProcess(int, uint64, []byte) error { return errors.ErrUnsupported }
