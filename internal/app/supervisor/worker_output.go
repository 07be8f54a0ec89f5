package supervisor

import (
	"bufio"
	"io"
	"strings"

	"github.com/lockstep/lockstep/internal/app/report"
)

// workerOutput is what a worker process has told its launcher, besides its log.
type workerOutput struct {
	// lastWords is the error that it exited with. A run that fails reports that same error itself.
	lastWords string
	memory    memoryUse
}

// relay shows a worker's log, and returns the rest of its output.
func (s *Supervisor) relay(name string, output io.Reader) (told workerOutput) {
	lines := bufio.NewReader(output)
	for {
		line, _, err := lines.ReadLine()
		if err != nil {
			return told
		}
		switch words, last := strings.CutPrefix(string(line), report.ErrorPrefix); {
		case last:
			told.lastWords = words
		case told.memory.read(string(line)):
			s.Logger.Debug(string(line), "worker", name)
		case report.IsJSONRecord(line):
			s.Console.Notef("%s", line)
		default:
			s.Console.Notef("%s: %s", name, strings.ReplaceAll(string(line), "\t", "    "))
		}
	}
}
