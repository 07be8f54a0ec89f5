package supervisor

import (
	"bufio"
	"io"
	"strings"

	"github.com/lockstep/lockstep/internal/app/report"
)

// workerOutput is what a worker process has printed besides its log.
type workerOutput struct {
	// errorMessage is the error that the worker exited with. It is not shown at once, because a failed run prints the same error.
	errorMessage string
	memory       memoryUse
}

// relay copies a worker's log to the console until the worker exits, and returns the rest of what it printed.
func (s *Supervisor) relay(name string, r io.Reader) (output workerOutput) {
	lines := bufio.NewReader(r)
	for {
		line, _, err := lines.ReadLine()
		if err != nil {
			return output
		}
		switch message, isError := strings.CutPrefix(string(line), report.ErrorPrefix); {
		case isError:
			output.errorMessage = message
		case output.memory.parseLine(string(line)):
			s.Logger.Debug(string(line), "worker", name)
		case report.IsJSONRecord(line):
			s.Console.Notef("%s", line)
		default:
			s.Console.Notef("%s: %s", name, strings.ReplaceAll(string(line), "\t", "    "))
		}
	}
}
