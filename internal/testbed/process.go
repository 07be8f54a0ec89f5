package testbed

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// HangLimit only turns a hang into a failure: it is far above any test's needs.
const HangLimit = 10 * time.Minute

// A Folder is an empty working folder, outside the checkout, to run programs in.
type Folder struct {
	T          *testing.T
	Path       string
	Env        []string
	Attributes *syscall.SysProcAttr // of the programs
}

// NewFolder returns a Folder whose programs inherit no secret.
func NewFolder(t *testing.T) Folder {
	return Folder{T: t, Path: t.TempDir(), Env: []string{"LOCKSTEP_SECRET=", "LOCKSTEP_SECRET_FILE="}}
}

// With returns the same folder, with more variables in the environment.
func (f Folder) With(env ...string) Folder {
	f.Env = slices.Concat(f.Env, env)
	return f
}

// Write makes a file in the folder.
func (f Folder) Write(name, content string) {
	f.T.Helper()
	path := filepath.Join(f.Path, name)
	require.NoError(f.T, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(f.T, os.WriteFile(path, []byte(content), 0o666))
}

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
	ctx, cancel := context.WithTimeout(context.Background(), HangLimit) // not the test's, which ends before its cleanups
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

// An Event is a line that --json writes.
type Event struct {
	Event, Address, Name, Reason string
	Time                         float64
	PID, Step, Workers           int
	Hash                         string  `json:"weights_sha256"`
	Speed                        float64 `json:"samples_per_s"`
	Metrics                      map[string]float64
}

// ParseEvent reads a line that must be an event.
func ParseEvent(t *testing.T, line string) (e Event) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(line), &e), line)
	return e
}

// Next waits for the next event of a kind.
func (p *Process) Next(kind string) Event {
	p.t.Helper()
	for p.stdout.Scan() {
		p.lines = append(p.lines, p.stdout.Text())
		if e := ParseEvent(p.t, p.stdout.Text()); e.Event == kind {
			return e
		}
	}
	require.FailNow(p.t, "the command ended without the event "+kind, p.Wait().Stderr)
	return Event{}
}

// An Outcome is what a program left.
type Outcome struct {
	Status int
	Lines  []string // of standard output
	Stderr string

	t *testing.T
}

// Wait waits for the program to end.
func (p *Process) Wait() Outcome {
	for p.stdout.Scan() {
		p.lines = append(p.lines, p.stdout.Text())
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

// Stdout returns the standard output, less its last newline.
func (o Outcome) Stdout() string { return strings.Join(o.Lines, "\n") }

// Events returns those of a kind.
func (o Outcome) Events(kind string) (events []Event) {
	o.t.Helper()
	for _, line := range o.Lines {
		if e := ParseEvent(o.t, line); e.Event == kind {
			events = append(events, e)
		}
	}
	return events
}

// Done returns the last event, which must be of that kind.
func (o Outcome) Done() Event {
	o.t.Helper()
	require.NotEmpty(o.t, o.Lines)
	last := ParseEvent(o.t, o.Lines[len(o.Lines)-1])
	require.Equal(o.t, "done", last.Event)
	require.Len(o.t, last.Hash, 64)
	return last
}
