package supervisor

import (
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime/metrics"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/lockstep/lockstep/replica"
)

const (
	// estimateFormat is the line in which a worker tells its launcher how much memory it expects to need.
	estimateFormat = "lockstep-memory: %d\n"
	// gradientCopies is how many times the weights' size a step was measured to take, for partial sums and packed weights.
	gradientCopies = 3
	// killWindow is how long before a worker's death a kill by the system is taken for its cause, at least.
	killWindow = 5 * time.Second
)

// A Go program cannot survive a refusal of memory. These match what the runtime then prints, above its dump and in it.
var (
	exhaustion = regexp.MustCompile(`^(runtime: out of memory|fatal error: .*(out of memory|cannot allocate memory|failed to reserve page summary memory))`)
	refusedAsk = regexp.MustCompile(`cannot allocate (\d+)-byte block|^runtime\.mallocgc\w*\((0x\w+),`)
)

// WithMemoryEstimate has a worker say what it expects to need, once it holds the data and the state: those, a copy of the state for checkpoints, and the gradients.
func WithMemoryEstimate(factory replica.Factory, launcher io.Writer) replica.Factory {
	return func(spec replica.Spec) (replica.Program, error) {
		program, err := factory(spec)
		if err != nil {
			return program, err
		}
		heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		metrics.Read(heap)
		need := heap[0].Value.Uint64()
		for name, t := range program.State {
			size := uint64(t.Len() * t.DType().Size())
			need += size
			if program.Weights == nil || slices.Contains(program.Weights, name) {
				need += gradientCopies * size
			}
		}
		_, _ = fmt.Fprintf(launcher, estimateFormat, need) // It only serves a message.
		return program, nil
	}
}

// memoryUse is what is known of a worker process's memory, in bytes.
type memoryUse struct {
	exhausted             bool
	estimate, peak, asked uint64
}

// read reports whether a line of the worker's output is about its memory. After a refusal, all the rest is.
func (m *memoryUse) read(line string) bool {
	if _, err := fmt.Sscanf(line+"\n", estimateFormat, &m.estimate); err == nil {
		return true
	}
	m.exhausted = m.exhausted || exhaustion.MatchString(line)
	if ask := refusedAsk.FindStringSubmatch(line); ask != nil && m.exhausted {
		size, _ := strconv.ParseUint(ask[1]+ask[2], 0, 64) // It is 0 if it is no number.
		m.asked = max(m.asked, size)
	}
	return m.exhausted
}

// outOfMemoryError is the end of a worker process that was refused memory, or killed for it.
type outOfMemoryError struct{ memoryUse }

func (m outOfMemoryError) Error() string {
	text := "it ran out of memory"
	if m.asked > 0 {
		text += " when it asked for " + humanize.IBytes(m.asked) + " more"
	}
	if need := max(m.estimate, m.peak+m.asked); need > 0 {
		text += "; the job needs about " + humanize.IBytes(need) + " or more in each worker"
	}
	return text
}

var oomKillCount = regexp.MustCompile(`(?m)^oom_kill \d+$`)

// oomKills returns Linux's count of the processes that it has killed for want of memory, under any cgroup's limit too.
func oomKills() string {
	statistics, _ := os.ReadFile("/proc/vmstat") // Other systems have no count.
	return string(oomKillCount.Find(statistics))
}

// watchKills returns a function that reports whether count has changed lately.
func watchKills(ctx context.Context, count func() string) (lately func() bool) {
	var older atomic.Pointer[string]
	older.Store(new(count()))
	go func() {
		for newer := *older.Load(); ctx.Err() == nil; newer = count() {
			select {
			case <-ctx.Done():
			case <-time.After(killWindow):
				older.Store(new(newer))
			}
		}
	}()
	return func() bool { return count() != *older.Load() }
}
