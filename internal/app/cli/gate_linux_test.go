package cli_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/lockstep/lockstep/internal/testing/testbed"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/train"
)

// asGatedWorker makes the test binary a worker that joins the variable's addresses, and logs on its standard output.
const asGatedWorker = "LOCKSTEP_TEST_AS_GATED_WORKER"

// A gate is a call of the training program. Gated workers wait before it while the test locks the file of that name.
// So a test can hold a run at an exact point, with every process awake.
type gate string

func computing(step, round int) gate { return gate(fmt.Sprintf("compute-%d-%d.gate", step, round)) }
func applying(step, round int) gate  { return gate(fmt.Sprintf("apply-%d-%d.gate", step, round)) }

func init() {
	if join := strings.Fields(os.Getenv(asGatedWorker)); len(join) > 0 {
		check(replica.Work(context.Background(), replica.WorkerConfig{
			Join: join, Threads: 1, Secret: []byte(os.Getenv("LOCKSTEP_SECRET")), Logger: slog.New(slog.NewTextHandler(os.Stdout, nil)),
		}, gatedTraining))
		os.Exit(0)
	}
}

func gatedTraining(spec replica.Spec) (replica.Program, error) {
	program, err := train.Factory()(spec)
	compute, apply := program.Compute, program.Apply
	program.Compute = func(c *replica.Context) error {
		computing(int(c.Step), c.Round).pass()
		return compute(c)
	}
	program.Apply = func(c *replica.Context, total replica.Tensors) error {
		applying(int(c.Step), c.Round).pass()
		return apply(c, total)
	}
	return program, err
}

func (g gate) pass() {
	if file, err := os.Open(string(g)); err == nil {
		fmt.Println(g)
		check(unix.Flock(int(file.Fd()), unix.LOCK_SH))
		check(file.Close())
	}
}

func (f folder) startGated(join ...string) *testbed.Process {
	return f.with(asGatedWorker + "=" + strings.Join(join, " ")).start()
}

// shut closes a gate until the returned function is called.
func (f folder) shut(g gate) (open func()) {
	file, err := os.Create(filepath.Join(f.Path, string(g)))
	require.NoError(f.T, err)
	f.T.Cleanup(func() { _ = file.Close() })
	require.NoError(f.T, unix.Flock(int(file.Fd()), unix.LOCK_EX))
	return func() { require.NoError(f.T, unix.Flock(int(file.Fd()), unix.LOCK_UN)) }
}

// await returns when all the workers are at the gate.
func (g gate) await(workers []*testbed.Process) {
	for _, worker := range workers {
		worker.Says(string(g))
	}
}
