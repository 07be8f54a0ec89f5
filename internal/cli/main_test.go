package cli_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/custom"
	"github.com/lockstep/lockstep/replica"
)

// asCommand makes the test binary act as the lockstep command. The workers that
// it starts inherit the variable, so the race detector covers them too.
const asCommand = "LOCKSTEP_TEST_AS_COMMAND"

// hangLimit only turns a hang into a failure: it is far above any test's needs.
const hangLimit = 5 * time.Minute

// leaveTrace makes each worker that train starts leave a file in the working folder.
const leaveTrace = "LOCKSTEP_TEST_LEAVE_TRACE"

// withIdleProgram makes the command a user's own binary, with a program that the plain one lacks.
const withIdleProgram = "LOCKSTEP_TEST_WITH_IDLE_PROGRAM"

type idleKeys struct {
	Size int `toml:"size"`
}

func idle(replica.Spec, idleKeys) (replica.Program, error) {
	return replica.Program{Compute: func(*replica.Context) error { return nil }}, nil
}

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		if os.Getenv(leaveTrace) != "" && slices.Contains(os.Args, "--lifeline") {
			if err := os.WriteFile(fmt.Sprint("worker-", os.Getpid()), nil, 0o666); err != nil {
				panic(err)
			}
		}
		if os.Getenv(withIdleProgram) != "" {
			os.Exit(cli.Extensions{Programs: []custom.Program{custom.New("idle", idleKeys{}, idle)}}.Run(os.Args[1:], os.Stdout, os.Stderr))
		}
		os.Exit(cli.Run(os.Args[1:], os.Stdout, os.Stderr))
	}
	m.Run()
}

// A folder is an empty working folder, outside the checkout, to run commands in.
type folder struct {
	t    *testing.T
	path string
	env  []string

	attributes *syscall.SysProcAttr // of the commands
}

func newFolder(t *testing.T) folder {
	return folder{t: t, path: t.TempDir()}
}

func (f folder) with(env ...string) folder {
	f.env = slices.Concat(f.env, env)
	return f
}

func (f folder) write(name, content string) {
	f.t.Helper()
	path := filepath.Join(f.path, name)
	require.NoError(f.t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(f.t, os.WriteFile(path, []byte(content), 0o666))
}

// A process is a running command whose output the test reads as it comes.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	pipe   *os.File
	stdout *bufio.Scanner
	stderr bytes.Buffer
	lines  []string
}

func (f folder) start(args ...string) *process {
	f.t.Helper()
	binary, err := os.Executable()
	require.NoError(f.t, err)
	return f.startProgram(binary, args...)
}

func (f folder) startProgram(binary string, args ...string) *process {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), hangLimit)
	read, write, err := os.Pipe()
	require.NoError(f.t, err)
	p := &process{t: f.t, cmd: exec.CommandContext(ctx, binary, args...), pipe: read, stdout: bufio.NewScanner(read)}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = f.path, write, &p.stderr
	p.cmd.Env = append(append(os.Environ(), asCommand+"=1", "LOCKSTEP_SECRET=", "LOCKSTEP_SECRET_FILE=", "GORACE=atexit_sleep_ms=0 halt_on_error=1"), f.env...)
	p.cmd.SysProcAttr = f.attributes
	require.NoError(f.t, p.cmd.Start())
	require.NoError(f.t, write.Close())
	f.t.Cleanup(func() {
		cancel()
		_ = p.cmd.Wait()
		_ = read.Close()
	})
	return p
}

// run runs a command that must succeed.
func (f folder) run(args ...string) outcome {
	f.t.Helper()
	return f.start(args...).succeed()
}

type event struct {
	Event, Address, Name, Reason string
	Time                         float64
	PID, Step, Workers           int
	Hash                         string  `json:"weights_sha256"`
	Speed                        float64 `json:"samples_per_s"`
	Metrics                      map[string]float64
}

func parseEvent(t *testing.T, line string) (e event) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(line), &e), line)
	return e
}

// next waits for the next event of a kind.
func (p *process) next(kind string) event {
	p.t.Helper()
	for p.stdout.Scan() {
		p.lines = append(p.lines, p.stdout.Text())
		if e := parseEvent(p.t, p.stdout.Text()); e.Event == kind {
			return e
		}
	}
	require.FailNow(p.t, "the command ended without the event "+kind, p.wait().stderr)
	return event{}
}

type outcome struct {
	t      *testing.T
	status int
	lines  []string // of standard output
	stderr string
}

func (p *process) wait() outcome {
	for p.stdout.Scan() {
		p.lines = append(p.lines, p.stdout.Text())
	}
	_ = p.cmd.Wait() // The status tells.
	return outcome{p.t, p.cmd.ProcessState.ExitCode(), p.lines, p.stderr.String()}
}

func (p *process) succeed() outcome {
	p.t.Helper()
	o := p.wait()
	require.Zerof(p.t, o.status, "%v\n%s", p.cmd.Args[1:], o.stderr)
	require.NotContains(p.t, o.stderr, "DATA RACE")
	return o
}

func (o outcome) stdout() string {
	return strings.Join(o.lines, "\n")
}

func (o outcome) events(kind string) (events []event) {
	o.t.Helper()
	for _, line := range o.lines {
		if e := parseEvent(o.t, line); e.Event == kind {
			events = append(events, e)
		}
	}
	return events
}

// done returns the last event, which must be of that kind.
func (o outcome) done() event {
	o.t.Helper()
	require.NotEmpty(o.t, o.lines)
	last := parseEvent(o.t, o.lines[len(o.lines)-1])
	require.Equal(o.t, "done", last.Event)
	require.Len(o.t, last.Hash, 64)
	return last
}

// promisedSummaries returns a run's points as CSV, less the timings.
func (f folder) promisedSummaries(run string) (lines []string) {
	f.t.Helper()
	for _, line := range f.run("summaries", run, "--format", "csv").lines {
		if !strings.HasPrefix(line, "system/") {
			lines = append(lines, line)
		}
	}
	return lines
}

// smallTable and smallJob make a job whose steps cost next to nothing.
const (
	smallTable = "x,y,label\n0.5,1,0\n-1,2.5,1\n3,-2,0\n"
	smallJob   = `steps = 20
batch = 3

[data]
train = "rows.csv"
validation = "rows.csv"
target = "label"

[model]
hidden = [4]
`
)

// newSmallJob returns a folder with job.toml and its data.
func newSmallJob(t *testing.T) folder {
	f := newFolder(t)
	f.write("rows.csv", smallTable)
	f.write("job.toml", smallJob)
	return f
}
