// Package cli is the lockstep command line: one file for each command, and the
// supervision of the worker processes that train and matmul start.
package cli

import (
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/report"
	"github.com/lockstep/lockstep/tensor"
)

const (
	statusFailed   = 1
	statusBadInput = 2
	statusSignal   = 128 // plus the signal's number

	errorPrefix = "lockstep: "
)

// Run runs the command that args name, and returns its exit status.
func Run(args []string, stdout, stderr io.Writer) int {
	return Extensions{}.Run(args, stdout, stderr)
}

// Run is like [Run], with the user's own models and programs.
func (x Extensions) Run(args []string, stdout, stderr io.Writer) int {
	if err := x.check(); err != nil {
		_, _ = fmt.Fprintln(stderr, errorPrefix+err.Error())
		return statusFailed
	}
	root := &cobra.Command{
		Use:   "lockstep",
		Short: "Train on many CPU workers, and get the same bits whoever does the work",
		Example: `  lockstep train --workers 3 --run runs/digits
  lockstep summaries runs/digits
  lockstep train --data customers.csv --target churned --run runs/churn
  lockstep predict runs/churn new.csv > predictions.csv`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		root.Version = build.Main.Version
	}
	root.AddCommand(
		trainCommand(x), coordinatorCommand(x), workerCommand(x), secretCommand(), matmulCommand(),
		statusCommand(), compareCommand(), verifyCommand(x),
		summariesCommand(), evalCommand(x), predictCommand(x), exportCommand(), uiCommand(), plotCommand(),
	)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	// Cobra checks the flags and arguments, and only then calls a command.
	status := statusBadInput
	for _, command := range root.Commands() {
		run := command.RunE
		command.RunE = func(command *cobra.Command, args []string) error {
			status = statusFailed
			return run(command, args)
		}
	}

	err := root.Execute()
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		status = exit.status
	}
	_, _ = fmt.Fprintln(stderr, errorPrefix+report.Printable(oneLine(err.Error())))
	return status
}

// oneLine joins the lines of a message, such as cobra's suggestions.
func oneLine(message string) string {
	var lines []string
	for line := range strings.Lines(message) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, " ")
}

// exitError is an error with an exit status other than statusFailed.
type exitError struct {
	error
	status int
}

func (e exitError) Unwrap() error { return e.error }

func badInput(err error) error {
	return exitError{err, statusBadInput}
}

// checkKernel refuses a LOCKSTEP_KERNEL that this CPU cannot run.
func checkKernel() error {
	engine, err := tensor.NewEngine(1)
	if err != nil {
		return badInput(err)
	}
	engine.Close()
	return nil
}
