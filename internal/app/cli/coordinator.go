package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

type coordinatorFlags struct {
	common     runFlags
	programs   registry
	network    networkFlags
	minWorkers count
	noSpares   bool
	standby    bool
	joining    joinFlags
}

func coordinatorCommand(x Extensions) *cobra.Command {
	f := coordinatorFlags{programs: x.programs(), minWorkers: 1}
	command := &cobra.Command{
		Use:   "coordinator JOB.toml --run DIR",
		Short: "Lead a run on workers that you start yourself",
		Long: `Lead a run on workers that you start with "lockstep worker", on this machine or
on others, before or after this command. The result is the same as that of
"lockstep train" on the same job.

To listen beyond loopback, every process needs the same secret: see
"lockstep help secret".

With --standby, this takes no job file. It keeps a copy of a run that another
coordinator leads, and takes over if that coordinator is lost.`,
		Example: `  lockstep coordinator job.toml --run runs/first --listen 127.0.0.1:7946 --min-workers 2
  lockstep worker --join 127.0.0.1:7946    # once for each worker
  lockstep coordinator --standby --join 127.0.0.1:7946 --run runs/copy`,
		Args:   f.checkRole,
		PreRun: catchSignals,
		RunE:   f.run,
	}
	f.common.addTo(command, "keep the run in `DIR`, or resume the one there (required)")
	f.common.addSetTo(command)
	f.common.addMetricsTo(command)
	flags := command.Flags()
	f.network.addTo(command, "127.0.0.1:0", "the `HOST:PORT` that workers join; port 0 is any free one")
	flags.Var(&f.minWorkers, "min-workers", "hold the first step back until `N` workers have joined")
	flags.BoolVar(&f.noSpares, "no-spares", false, "keep workers at work even if they slow the run")
	flags.BoolVar(&f.standby, "standby", false, "keep a copy of the run at --join, and take over if its leader is lost")
	f.joining.addTo(command, "for a standby: the `HOST:PORT` of any member of the run", "a new standby gives up after this long without a coordinator")
	return command
}

func (f *coordinatorFlags) run(command *cobra.Command, args []string) error {
	if f.common.dir == "" {
		return badInput(errors.New("--run DIR is required"))
	}
	if err := checkAddress("--listen", f.network.listen); err != nil {
		return err
	}
	s, err := f.session(command, args)
	if err != nil {
		return err
	}
	defer s.close()
	s.config.Listen, s.config.Advertise, s.config.GRPCPort = f.network.listen, f.network.advertise, f.network.grpcPort
	s.config.MinWorkers, s.noSpares = int(f.minWorkers), f.noSpares
	s.resumeHint = func(dir string) string {
		if dir != f.common.dir {
			return "run the same command again, with --run " + shellWord(dir)
		}
		return "run the same command again"
	}
	return s.run(command.Context())
}

func (f *coordinatorFlags) session(command *cobra.Command, args []string) (*session, error) {
	if f.standby {
		return f.standbySession(command)
	}
	stop := watchCaching(command)
	t, err := f.programs.readFile(args[0], f.common.sets, f.common.dir)
	stop()
	if err != nil {
		return nil, badInput(err)
	}
	return newSession(command, t, f.common)
}
