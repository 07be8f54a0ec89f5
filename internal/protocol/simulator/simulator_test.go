package simulator_test

import (
	"flag"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/internal/protocol/simulator"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	defaultSeeds = 2000
	tracedSeeds  = 3 // of those that fail
	traceTail    = 60
)

var (
	seeds  = flag.Int("seeds", defaultSeeds, "how many seeds to simulate")
	replay = flag.Uint64("seed", 0, "replay this seed alone, with its whole trace")
)

func traceOf(seed uint64) ([]string, error) {
	var lines []string
	_, err := simulator.Run(seed, simulator.Options{Trace: func(line string) { lines = append(lines, line) }})
	return lines, err
}

func TestSeedsKeepEveryPromise(t *testing.T) {
	if *replay != 0 {
		lines, err := traceOf(*replay)
		t.Log("\n" + strings.Join(lines, "\n"))
		require.NoError(t, err)
		return
	}
	tallies, errs := make([]simulator.Tally, runtime.GOMAXPROCS(0)), make([]error, *seeds+1)
	var runners sync.WaitGroup
	for i := range tallies {
		tallies[i] = simulator.Tally{}
		runners.Go(func() {
			for seed := 1 + i; seed <= *seeds; seed += len(tallies) {
				var tally simulator.Tally
				tally, errs[seed] = simulator.Run(uint64(seed), simulator.Options{})
				add(tallies[i], tally)
			}
		})
	}
	runners.Wait()

	failed := 0
	for seed, err := range errs {
		if err == nil {
			continue
		}
		t.Error(err)
		if failed++; failed <= tracedSeeds {
			lines, _ := traceOf(uint64(seed))
			t.Logf("replay it with -seed %d; its trace ends:\n%s", seed, strings.Join(lines[max(len(lines)-traceTail, 0):], "\n"))
		}
	}
	all := simulator.Tally{}
	for _, tally := range tallies {
		add(all, tally)
	}
	t.Log(all)
	if *seeds < defaultSeeds {
		return
	}
	for _, name := range []string{
		"kill", "freeze", "delay", "join", "restart", "interrupt", "doubled report", "overtaken work",
		"extra round", "spare", "finished", "killer blamed", "impurity found",
		"held link", "cut", "black hole", "fallback", "lost message",
		"all-reduce", "lone all-reduce", "slow all-reduce", "all-reduce again", "finished apart",
		"broken copy", "fed total", "caught up", "relay", "checkpoint behind steps", "dropped upload", "new division",
		"lost machine", "frozen coordinator", "partition", "new standby", "takeover", "higher term", "step down", "step down with workers",
		"a leader on each side", "resume", "resume within a step", "no step lost", "complete standby", "further checkpoint",
	} {
		assert.Positive(t, all[name], "no seed has a case of %q", name)
	}
}

func add(sum, tally simulator.Tally) {
	for name, count := range tally {
		sum[name] += count
	}
}

func TestASeedRepeatsItsRun(t *testing.T) {
	for seed := range uint64(10) {
		first, _ := traceOf(seed)
		second, _ := traceOf(seed)
		require.NotEmpty(t, first)
		require.Equal(t, first, second)
	}
}
