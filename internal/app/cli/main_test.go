package cli_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/app/cli"
	"github.com/lockstep/lockstep/internal/programs/userprogram"
	"github.com/lockstep/lockstep/internal/testing/testbed"
	"github.com/lockstep/lockstep/replica"
)

// asCommand makes the test binary act as the lockstep command. The workers that
// it starts inherit the variable, so the race detector covers them too.
const asCommand = "LOCKSTEP_TEST_AS_COMMAND"

// leaveTrace makes each worker that train starts leave a file in the working folder.
const leaveTrace = "LOCKSTEP_TEST_LEAVE_TRACE"

// withOwnPrograms makes the command a user's own binary, with programs that the plain one lacks.
const withOwnPrograms = "LOCKSTEP_TEST_WITH_OWN_PROGRAMS"

var ownPrograms = []userprogram.Program{userprogram.New("idle", idleKeys{}, idle)}

type idleKeys struct {
	Size int `toml:"size"`
}

func idle(replica.Spec, idleKeys) (replica.Program, error) {
	return replica.Program{Compute: func(*replica.Context) error { return nil }}, nil
}

// check is for code that runs as the command, outside any test.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		if os.Getenv(leaveTrace) != "" && slices.Contains(os.Args, "--lifeline") {
			check(os.WriteFile(fmt.Sprint("worker-", os.Getpid()), nil, 0o666))
		}
		if os.Getenv(withOwnPrograms) != "" {
			os.Exit(cli.Extensions{Programs: ownPrograms}.Run(os.Args[1:], os.Stdout, os.Stderr))
		}
		os.Exit(cli.Run(os.Args[1:], os.Stdout, os.Stderr))
	}
	m.Run()
}

// A folder runs this test binary as the lockstep command.
type folder struct{ testbed.Folder }

func newFolder(t *testing.T) folder {
	return folder{testbed.NewFolder(t)}.with(asCommand+"=1", "GORACE=atexit_sleep_ms=0 halt_on_error=1")
}

func (f folder) with(env ...string) folder { return folder{f.With(env...)} }

func (f folder) start(args ...string) *testbed.Process {
	f.T.Helper()
	binary, err := os.Executable()
	require.NoError(f.T, err)
	return f.Start(binary, args...)
}

// run runs a command that must succeed.
func (f folder) run(args ...string) testbed.Outcome {
	f.T.Helper()
	return f.start(args...).Succeed()
}

// promisedSummaries returns a run's points as CSV, less the timings.
func (f folder) promisedSummaries(run string) (lines []string) {
	f.T.Helper()
	for _, line := range f.run("summaries", run, "--format", "csv").Lines {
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
	f.Write("rows.csv", smallTable)
	f.Write("job.toml", smallJob)
	return f
}
