package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/network/discovery"
	"github.com/lockstep/lockstep/internal/runfolder"
)

var errNoCoordinator = errors.New("no coordinator")

// checkRole refuses the flags and arguments that are for the other kind of coordinator.
func (f *coordinatorFlags) checkRole(command *cobra.Command, args []string) error {
	if !f.standby {
		for _, flag := range []string{"join", "patience"} {
			if command.Flags().Changed(flag) {
				return fmt.Errorf("--%s is for a standby; add --standby, and leave out the job file", flag)
			}
		}
		return arguments(1, 1)(command, args)
	}
	for _, flag := range []string{"set", "min-workers"} {
		if command.Flags().Changed(flag) {
			return fmt.Errorf("--%s is for the coordinator that starts the run; leave it out on a standby", flag)
		}
	}
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; a standby needs no job file, as it takes the job from its leader", args[0])
	}
	return nil
}

// standbySession returns a session that learns its job when it opens the coordinator.
func (f *coordinatorFlags) standbySession(command *cobra.Command) (*session, error) {
	join, err := f.joining.addresses()
	if err != nil {
		return nil, err
	}
	s, err := newSession(command, task{output: runOutput{}}, f.common)
	if err != nil {
		return nil, err
	}
	s.open = func(signalled context.Context) (*coordinator.Coordinator, error) {
		ctx, cancel := context.WithTimeoutCause(signalled, f.joining.patience, fmt.Errorf("%w for %v", errNoCoordinator, f.joining.patience))
		defer cancel()
		if !command.Flags().Changed("listen") {
			s.config.Listen = ""
		}
		c, err := coordinator.OpenStandby(ctx, s.config, join...)
		switch {
		case err == nil:
			return c, nil
		case signalled.Err() != nil:
			return nil, exitError{errors.New("interrupted"), signalsOf(command.Context()).status()}
		case errors.Is(err, errNoCoordinator):
			return nil, err
		default:
			return nil, badInput(err)
		}
	}
	return s, nil
}

// isMisdirected reports whether a standby has found out only later that it was given the wrong folder or secret.
func isMisdirected(err error) bool {
	return errors.Is(err, runfolder.ErrAnotherRun) || errors.Is(err, discovery.ErrAnotherSecret)
}
