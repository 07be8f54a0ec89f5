package testbed

import (
	"bufio"
	"bytes"
	"context"
	"iter"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// HangLimit only turns a hang into a failure: it is far above any test's needs.
const HangLimit = 10 * time.Minute

// A Process is a running program whose output the test reads as it comes. It is killed when the test ends.
type Process struct {
	Cmd *exec.Cmd
	// Pipe is the reading end of its standard output.
	Pipe *os.File

	t      *testing.T
	stdout *bufio.Scanner
	stderr bytes.Buffer
	lines  []string
}

// Start starts a program.
func (f Folder) Start(program string, args ...string) *Process {
	f.T.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), max(HangLimit, f.Limit)) // not the test's, which ends before its cleanups
	read, write, err := os.Pipe()
	require.NoError(f.T, err)
	p := &Process{t: f.T, Cmd: exec.CommandContext(ctx, program, args...), Pipe: read, stdout: bufio.NewScanner(read)}
	p.Cmd.Dir, p.Cmd.Stdout, p.Cmd.Stderr = f.Path, write, &p.stderr
	p.Cmd.Env, p.Cmd.SysProcAttr = append(os.Environ(), f.Env...), f.Attributes
	f.T.Cleanup(func() {
		cancel()
		_ = p.Cmd.Wait()
		_ = read.Close()
	})
	require.NoError(f.T, p.Cmd.Start())
	require.NoError(f.T, write.Close())
	return p
}

// Run runs a program that must succeed.
func (f Folder) Run(program string, args ...string) Outcome {
	f.T.Helper()
	return f.Start(program, args...).Succeed()
}

// unread yields the lines from here on, and keeps them for the Outcome.
func (p *Process) unread(yield func(string) bool) {
	for p.stdout.Scan() {
		if p.lines = append(p.lines, p.stdout.Text()); !yield(p.stdout.Text()) {
			return
		}
	}
}

// Says waits for a line with the text, and returns it.
func (p *Process) Says(text string) string {
	p.t.Helper()
	for line := range p.unread {
		if strings.Contains(line, text) {
			return line
		}
	}
	o := p.Wait()
	require.FailNow(p.t, "the command ended without saying "+text, "%s\n%s", o.Stdout(), o.Stderr)
	return ""
}

// Events yields the events from here on, until the program ends.
func (p *Process) Events() iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for line := range p.unread {
			if !yield(ParseEvent(p.t, line)) {
				return
			}
		}
	}
}

// Until waits for an event of a kind that meets a condition.
func (p *Process) Until(kind string, met func(Event) bool) Event {
	p.t.Helper()
	for e := range p.Events() {
		if e.Event == kind && met(e) {
			return e
		}
	}
	require.FailNow(p.t, "the command ended without the event "+kind, p.Wait().Stderr)
	return Event{}
}

// Next waits for the next event of a kind.
func (p *Process) Next(kind string) Event {
	p.t.Helper()
	return p.Until(kind, func(Event) bool { return true })
}

// StepOn waits for a step from now on that so many workers computed.
func (p *Process) StepOn(workers int) {
	p.t.Helper()
	now := float64(time.Now().UnixMicro()) / 1e6
	p.Until("step", func(e Event) bool { return e.Workers == workers && e.Time > now })
}

// Kill ends a run that must not be done yet.
func (p *Process) Kill() Outcome {
	p.t.Helper()
	require.NoError(p.t, p.Cmd.Process.Kill())
	o := p.Wait()
	require.Empty(p.t, o.Events("done"), "the kill came too late")
	return o
}

// Wait waits for the program to end.
func (p *Process) Wait() Outcome {
	for range p.unread { // to the end
	}
	_ = p.Cmd.Wait() // The status tells.
	return Outcome{p.Cmd.ProcessState.ExitCode(), p.lines, p.stderr.String(), p.t}
}

// Succeed is Wait for a program that must succeed.
func (p *Process) Succeed() Outcome {
	p.t.Helper()
	o := p.Wait()
	require.Zerof(p.t, o.Status, "%v\n%s", p.Cmd.Args[1:], o.Stderr)
	require.NotContains(p.t, o.Stderr, "DATA RACE")
	return o
}
