package supervisor

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/lockstep/lockstep/internal/network/discovery"
)

// exitGrace is how long a worker has to exit by itself before it is killed. Only a frozen worker needs longer.
const exitGrace = time.Second

// runProcess runs one worker process, and returns why it exited. It stops the process
// when ctx ends, or when the worker stays out of the run for too long.
func (s *Supervisor) runProcess(ctx context.Context, name, binary string, args []string) error {
	// Linux sends the parent-death signal when the thread that started a process ends.
	// Go may end any thread that is not locked to a goroutine, so this goroutine locks its thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	process := exec.CommandContext(ctx, binary, args...)
	// An environment variable cannot hold a NUL byte. Such a secret came from a file, which the worker reads too.
	if !bytes.Contains(s.Secret, []byte{0}) {
		process.Env = append(os.Environ(), discovery.SecretVariable+"="+string(s.Secret), discovery.SecretFileVariable+"=")
	}
	process.SysProcAttr = workerAttributes()
	stdin, err := process.StdinPipe()
	if err != nil {
		return err
	}
	process.Cancel, process.WaitDelay = stdin.Close, exitGrace

	reader, writer := io.Pipe()
	process.Stdout, process.Stderr = writer, writer
	relayed := make(chan workerOutput)
	go func() { relayed <- s.relay(name, reader) }()
	if err = start(process, s.Threads); err == nil {
		go func() { cancel(s.awaitAbsence(ctx, name, process.Process.Pid)) }()
		err = process.Wait()
	}
	_ = writer.Close() // Closing a pipe cannot fail.
	output := <-relayed
	if absent, ok := errors.AsType[absentError](context.Cause(ctx)); ok {
		return absent
	}
	return s.causeOfExit(err, process.ProcessState, output)
}

// causeOfExit returns the most helpful error for a process that has exited with err.
func (s *Supervisor) causeOfExit(err error, exit *os.ProcessState, output workerOutput) error {
	switch {
	case err == nil || exit == nil:
		return err
	case output.memory.exhausted || wasKilled(exit) && s.recentOOMKill():
		output.memory.peak = peakMemory(exit)
		return outOfMemoryError{output.memory}
	case output.errorMessage != "":
		return errors.New(output.errorMessage)
	}
	return err
}

func wasKilled(exit *os.ProcessState) bool {
	status, _ := exit.Sys().(syscall.WaitStatus)
	return status.Signaled() && status.Signal() == syscall.SIGKILL
}
