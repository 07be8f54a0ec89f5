//go:build slow

package cli_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

func TestSlowWorkersThatStayFrozenAreKilledAndReplaced(t *testing.T) {
	t.Parallel()
	f := newDirectJob(t)
	p, workers := startEndless(f)
	for _, pid := range workers {
		p.Signal(pid, syscall.SIGSTOP)
	}
	left, joined := p.Next("worker_left"), p.Next("worker_joined")
	assert.GreaterOrEqual(t, joined.Time-left.Time, 30.0)
	assert.NotContains(t, workers, joined.PID)
	p.StepOn(2)
	requireGone(t, workers)
	f.requireCalmEnding(p)
	assert.Contains(t, p.Wait().Stderr, "was not back within 30 s")
}

func TestSlowAWorkerThatFreezesBeforeItJoinsIsReplaced(t *testing.T) {
	t.Parallel()
	// Both wait for the same half minute.
	var runs []*testbed.Process
	for env, set := range map[string]string{freezeAtStart + "=1": "trouble.kills=0", "": "trouble.freeze_in_loading=true"} {
		f := newFolder(t).with(append(strings.Fields(env), withOwnPrograms+"=1")...)
		runs = append(runs, f.start("train", "--json", "--workers", "2", "--set", set))
	}
	for _, p := range runs {
		o := p.Succeed()
		assert.Equal(t, 2, o.Events("step")[0].Workers)
		assert.Regexp(t, `worker-\d \(pid \d+\) is not in the run.*\nReplacing worker-\d: it .* within 30 s\n`, o.Stderr)
	}
}

func TestSlowARunGoesOnAfterCtrlZAndFg(t *testing.T) {
	t.Parallel()
	f := newDirectJob(t)
	p := f.asJob().start("train", "job.toml", "--json", "--run", "my run", "--workers", "4", "--set", endless)
	// The second is long enough for the workers to give their coordinator up.
	for _, suspension := range []time.Duration{time.Second, 8 * time.Second} {
		p.StepOn(4)
		p.Signal(-p.Cmd.Process.Pid, syscall.SIGTSTP)
		time.Sleep(suspension)
		p.Signal(-p.Cmd.Process.Pid, syscall.SIGCONT)
	}
	p.Next("worker_left")
	p.StepOn(4)
	f.requireCalmEnding(p)
	assert.NotContains(t, p.Wait().Stderr, "Replacing")
}
