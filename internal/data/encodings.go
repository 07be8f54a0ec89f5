package data

import (
	"errors"
	"fmt"

	"golang.org/x/text/encoding"
)

var findEncoding = func(string) (encoding.Encoding, error) { return nil, errors.ErrUnsupported }

// RegisterEncodings makes the values of data.encoding known. Call it from an init function.
//
// Their tables add 1 MB to every binary that imports them, and package serve reads no file of rows.
func RegisterEncodings(find func(name string) (encoding.Encoding, error)) { findEncoding = find }

func checkEncoding(name string) error {
	if _, err := findEncoding(name); name != "" && err != nil {
		return fmt.Errorf(`data.encoding is %s, and must be a name such as "windows-1252" or "shift_jis"`, quote(name))
	}
	return nil
}
