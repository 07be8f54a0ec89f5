package report

import (
	"bytes"
	"encoding/json"
)

// ErrorPrefix starts the line of standard error on which a failed command prints its error.
const ErrorPrefix = "lockstep: "

// IsJSONRecord reports whether a line of standard error is a log record in JSON.
func IsJSONRecord(line []byte) bool {
	return bytes.HasPrefix(line, []byte("{")) && json.Valid(line)
}
