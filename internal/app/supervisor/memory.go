package supervisor

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/dustin/go-humanize"
)

// A Go program crashes when the system refuses it memory. These patterns match the
// first line of the crash, and the lines that give the size of the failed allocation.
var (
	outOfMemoryLine  = regexp.MustCompile(`^(runtime: out of memory|fatal error: .*(out of memory|cannot allocate memory|failed to reserve page summary memory))`)
	failedAllocation = regexp.MustCompile(`cannot allocate (\d+)-byte block|^runtime\.mallocgc\w*\((0x\w+),`)
)

// memoryUse is what the supervisor knows about a worker process's memory, in bytes.
type memoryUse struct {
	exhausted bool   // the Go runtime has crashed for lack of memory
	estimate  uint64 // what the worker expected to need
	peak      uint64 // the most that the worker held
	requested uint64 // the size of the allocation that failed
}

// parseLine records what a line of the worker's output says about memory, and reports whether the line
// was about memory. After an out-of-memory crash every line is, because the rest is the runtime's dump.
func (m *memoryUse) parseLine(line string) bool {
	if _, err := fmt.Sscanf(line+"\n", estimateFormat, &m.estimate); err == nil {
		return true
	}
	m.exhausted = m.exhausted || outOfMemoryLine.MatchString(line)
	if match := failedAllocation.FindStringSubmatch(line); match != nil && m.exhausted {
		size, _ := strconv.ParseUint(match[1]+match[2], 0, 64) // A failure gives 0, which stands for an unknown size.
		m.requested = max(m.requested, size)
	}
	return m.exhausted
}

// An outOfMemoryError says that the system refused a worker memory, or killed it for lack of memory.
type outOfMemoryError struct{ memory memoryUse }

func isOutOfMemory(err error) bool {
	_, ok := errors.AsType[outOfMemoryError](err)
	return ok
}

func (e outOfMemoryError) Error() string {
	m := e.memory
	text := "it ran out of memory"
	if m.requested > 0 {
		text += " when it asked for " + humanize.IBytes(m.requested) + " more"
	}
	if need := max(m.estimate, m.peak+m.requested); need > 0 {
		text += "; the job needs about " + humanize.IBytes(need) + " or more in each worker"
	}
	return text
}
