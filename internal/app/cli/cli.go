// Package cli defines the commands of lockstep: their flags, their output and their exit statuses.
//
// Each command has a file of its own. The commands that run a job read it into a task with
// the table in programs.go, and run the task in a session.
package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/tensor"
)

// Run runs the command that args name, and returns its exit status.
func Run(args []string, stdout, stderr io.Writer) int {
	return Extensions{}.Run(args, stdout, stderr)
}

// RunAlone runs one command as a program of its own, which has --version too.
func RunAlone(name string, args []string, stdout, stderr io.Writer) int {
	root := Extensions{}.rootCommand(stdout, stderr)
	for _, command := range root.Commands() {
		command.Version = root.Version
	}
	return execute(root, append([]string{name}, args...))
}

// Run is like [Run], with the user's own models and programs.
func (x Extensions) Run(args []string, stdout, stderr io.Writer) int {
	if err := x.check(); err != nil {
		_, _ = fmt.Fprintln(stderr, report.ErrorPrefix+err.Error())
		return statusFailed
	}
	return execute(x.rootCommand(stdout, stderr), args)
}

func (x Extensions) rootCommand(stdout, stderr io.Writer) *cobra.Command {
	root := &cobra.Command{
		Use:   "lockstep",
		Short: "Train on many CPU workers, and get the same bits whoever does the work",
		Long: `Lockstep trains a model on many CPU workers, and gives the same bits whoever
does the work. It learns from tables, images and text.

Each training is kept in a folder, which the other commands take as RUN.`,
		Example: `  lockstep train --workers 3 --run runs/digits    # needs no data of your own
  lockstep plot runs/digits
  lockstep train --data customers.csv --target churned --run runs/churn
  lockstep predict runs/churn new.csv > predictions.csv`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	addGroup(root, "On this machine:", trainCommand(x), matmulCommand(x))
	addGroup(root, "On several machines:", coordinatorCommand(x), workerCommand(x), secretCommand())
	addGroup(root, "Look at a run:", statusCommand(), summariesCommand(), plotCommand(), uiCommand(), compareCommand(), verifyCommand(x))
	addGroup(root, "Use a model:", evalCommand(x), predictCommand(x), generateCommand(x), exportCommand())
	root.SetOut(stdout)
	root.SetErr(stderr)
	addCompletion(root)
	root.InitDefaultHelpCmd()
	subcommand(root, "help").Example = "  lockstep help train"
	return root
}

// addGroup adds commands that the help lists under one title.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
	}
	root.AddCommand(commands...)
}

func subcommand(parent *cobra.Command, name string) *cobra.Command {
	commands := parent.Commands()
	return commands[slices.IndexFunc(commands, func(c *cobra.Command) bool { return c.Name() == name })]
}

func execute(root *cobra.Command, args []string) int {
	root.SetArgs(args)
	// Cobra checks the flags and arguments, and only then calls a command.
	status := statusBadInput
	for _, command := range root.Commands() {
		run := command.RunE
		if run == nil { // cobra's own help
			continue
		}
		command.RunE = func(command *cobra.Command, args []string) error {
			status = statusFailed
			return run(command, args)
		}
	}

	ctx, release := withSignals()
	defer release()
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		status = exit.status
	}
	_, _ = fmt.Fprintln(root.ErrOrStderr(), report.ErrorPrefix+report.Printable(oneLine(err.Error())))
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

// checkKernel refuses a LOCKSTEP_KERNEL that this CPU cannot run.
func checkKernel() error {
	engine, err := tensor.NewEngine(1)
	if err != nil {
		return badInput(err)
	}
	engine.Close()
	return nil
}
