//go:build slow

package cli_test

import (
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

const (
	// The job is run again and again until it has met chaosFaults faults, and each kind.
	chaosFaults = 20
	// longestFreeze is enough for some frozen workers to be given up.
	longestFreeze = 7 * time.Second
)

type chaos struct {
	folder
	random *rand.Rand
	faults []string
}

func TestChaosLeavesTheReferenceJobsBitsAlone(t *testing.T) {
	checkUnderChaos(t, "train", referenceJob(t), "--json")
}

func TestChaosLeavesTheReferenceLanguageJobsBitsAlone(t *testing.T) {
	checkUnderChaos(t, "train", referenceLanguageJob(t), "--json", "--set", "steps=300")
}

func TestChaosLeavesTheReferenceImageJobsBitsAlone(t *testing.T) {
	checkUnderChaos(t, "train", fashionJob(t, "fashion-cnn.toml"), "--json", "--set", "epochs=1")
}

func TestChaosLeavesAResNetsBitsAlone(t *testing.T) {
	checkUnderChaos(t, "train", fashionJob(t, "fashion-resnet.toml"), "--json", "--set", "steps=300", "--set", "model.channels=[8,16,32]")
}

// chaosRandom makes the choices that CHAOS_SEED repeats.
func chaosRandom(t *testing.T) *rand.Rand {
	seed := rand.Uint64()
	if text := os.Getenv("CHAOS_SEED"); text != "" {
		var err error
		seed, err = strconv.ParseUint(text, 10, 64)
		require.NoError(t, err)
	}
	t.Log("CHAOS_SEED =", seed)
	return rand.New(rand.NewPCG(seed, 0))
}

func checkUnderChaos(t *testing.T, command ...string) {
	with := func(flags ...string) []string { return slices.Concat(command, flags) }
	c := chaos{folder: newFolder(t), random: chaosRandom(t)}
	want := c.ending("calm", c.run(with("--run", "calm", "--threads", "1")...))

	for len(c.faults) < chaosFaults || len(slices.Compact(slices.Sorted(slices.Values(c.faults)))) < 3 {
		run := t.TempDir()
		for {
			workers := strconv.Itoa(2 + c.random.IntN(3))
			p := c.start(with("--run", run, "--workers", workers, "--set", "checkpoint_every=500ms")...)
			if survived := c.harass(p); survived {
				require.Equal(t, want, c.ending(run, p.Succeed()))
				break
			}
		}
		t.Logf("weights %s and all summaries are a calm run's, after %d faults in all", want.hash, len(c.faults))
	}
}

// harass strikes once a second from the first step on. It returns when the launcher has ended.
func (c *chaos) harass(p *testbed.Process) (survived bool) {
	events := make(chan testbed.Event)
	go func() {
		defer close(events)
		for e := range p.Events() {
			events <- e
		}
	}()
	var strikes <-chan time.Time
	workers, step := map[string]*os.Process{}, 0
	for {
		select {
		case e, open := <-events:
			if !open {
				return true
			}
			switch e.Event {
			case "worker_joined":
				// A handle, unlike a PID, cannot come to mean another process.
				workers[e.Name], _ = os.FindProcess(e.PID)
			case "step":
				if step = e.Step; strikes == nil {
					strikes = time.Tick(time.Second)
				}
			}
		case <-strikes:
			name := slices.Sorted(maps.Keys(workers))[c.random.IntN(len(workers))]
			switch worker, roll := workers[name], c.random.IntN(7); {
			case roll == 0:
				c.note(step, "kill the launcher", p.Cmd.Process.Kill())
				for range events { // until the reader has let go of the process
				}
				p.Wait()
				return false
			case roll <= 3:
				c.note(step, "kill a worker", worker.Kill())
			default:
				c.note(step, "freeze a worker", worker.Signal(syscall.SIGSTOP))
				time.AfterFunc(time.Duration(c.random.Int64N(int64(longestFreeze))), func() { _ = worker.Signal(syscall.SIGCONT) })
			}
		}
	}
}

// note counts a fault, unless its victim was gone already.
func (c *chaos) note(step int, fault string, err error) {
	if err == nil {
		c.faults = append(c.faults, fault)
		c.T.Logf("step %d: %s", step, fault)
	}
}
