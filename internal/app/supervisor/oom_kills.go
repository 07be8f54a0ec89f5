package supervisor

import (
	"context"
	"os"
	"regexp"
	"sync/atomic"
	"time"
)

// killWindow is the least time for which a kill by the system counts as the cause of a worker's death.
const killWindow = 5 * time.Second

var oomKillCount = regexp.MustCompile(`(?m)^oom_kill \d+$`)

// oomKills returns the line on which Linux counts the processes that it has killed for lack of memory.
// The count includes kills at a cgroup's limit.
func oomKills() string {
	statistics, _ := os.ReadFile("/proc/vmstat") // Other systems have no count.
	return string(oomKillCount.Find(statistics))
}

// watchKills returns a function that reports whether count has changed within the last one or two killWindows.
func watchKills(ctx context.Context, count func() string) (changedRecently func() bool) {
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
