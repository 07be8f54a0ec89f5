package cli

import (
	"errors"
	"log/slog"
	"math"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/app/supervisor"
	"github.com/lockstep/lockstep/internal/network/discovery"
	"github.com/lockstep/lockstep/internal/network/sharedmem"
	"github.com/lockstep/lockstep/replica"
)

type workerFlags struct {
	programs registry

	joining    joinFlags
	name       string
	threads    count
	network    networkFlags
	supervised bool // a launcher started this worker
	logs       logFlags
	sockets    string
	cpuProfile string

	cacheDir  string
	cacheSize byteSize
}

func workerCommand(x Extensions) *cobra.Command {
	f := workerFlags{programs: x.programs(), cacheSize: 16 << 30}
	command := &cobra.Command{
		Use:   "worker --join HOST:PORT[,...]",
		Short: "Compute for a coordinator, on this machine or another",
		Long: `Compute a share of each step for a coordinator, which supplies the job and the
data. A worker may start before its coordinator or in the middle of a run, and
exits when the run is done.

To join another machine, the worker needs the coordinator's secret: see
"lockstep help secret".`,
		Example: "  lockstep worker --join 127.0.0.1:7946 --name left --threads 4",
		Args:    arguments(0, 0),
		PreRun:  catchSignals,
		RunE:    f.run,
	}
	flags := command.Flags()
	f.joining.addTo(command, "the `HOST:PORT` of the coordinator or of any other member (required)", "give up after this long without a coordinator")
	flags.StringVar(&f.name, "name", "", "the worker's `NAME` in events and messages (default: from the host's name)")
	flags.Var(&f.threads, "threads", "compute on `T` threads (default: all the cores, or a container's limit)")
	flags.StringVar(&f.cacheDir, "cache-dir", "", "keep fetched data in `DIR` (default: lockstep/inputs in the user's cache folder)")
	flags.Var(&f.cacheSize, "cache-size", "keep at most `SIZE` of fetched data; 0 keeps none")
	flags.StringVar(&f.cpuProfile, "cpu-profile", "", "on exit, write a profile for go tool pprof to `FILE`")
	f.logs.addTo(command, "info")
	flags.BoolVar(&f.supervised, supervisor.ExitOnEOFFlag, false, "exit when standard input closes")
	flags.StringVar(&f.sockets, supervisor.SocketsFlag, "", "meet other workers through sockets in this folder")
	flags.Lookup(supervisor.ExitOnEOFFlag).Hidden, flags.Lookup(supervisor.SocketsFlag).Hidden = true, true
	f.network.addTo(command, "", "the `HOST:PORT` at which other members find this worker (default: a free port)")
	return command
}

func (f *workerFlags) run(command *cobra.Command, _ []string) error {
	config, err := f.config()
	if err != nil {
		return err
	}
	config.Logger = f.logs.logger(command.ErrOrStderr(), slog.LevelInfo)
	factory := replica.Factory(f.programs.build)
	if f.supervised {
		factory = supervisor.WithMemoryEstimate(factory, command.OutOrStdout())
		// The launcher tells the user about joining and leaving.
		config.Logger = f.logs.logger(command.ErrOrStderr(), slog.LevelWarn)
		sharedmem.AllowSiblings()
		go supervisor.ExitOnEOF(command.InOrStdin())
	}

	// Cores beyond --threads belong to other workers. Waking a thread on them for each message would slow those workers down.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(min(config.Threads, runtime.GOMAXPROCS(0)))
	}
	// A worker's heap is mostly tensors, which the garbage collector need not scan. So frequent collections are cheap, and save memory.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(30)
	}

	signals := signalsOf(command.Context())
	err = withCPUProfile(command.Context(), f.cpuProfile, func() error {
		return replica.Work(signals.orderly(command.Context()), config, factory)
	})
	if status := signals.status(); status != 0 {
		return exitError{errors.New("interrupted"), status}
	}
	if errors.Is(err, replica.ErrCannotListen) {
		return badInput(err)
	}
	return err
}

func (f *workerFlags) config() (replica.WorkerConfig, error) {
	secret, err := discovery.SecretFromEnvironment()
	config := replica.WorkerConfig{
		Name: f.name, Threads: int(f.threads), Secret: secret, Patience: f.joining.patience,
		Listen: f.network.listen, Advertise: f.network.advertise, GRPCPort: f.network.grpcPort, SocketDir: f.sockets,
		CacheDir: f.cacheDir, CacheBytes: max(int64(f.cacheSize), 1), // 0 would mean the default
	}
	if err != nil {
		return config, badInput(err)
	}
	if config.Listen != "" {
		if err := checkAddress("--listen", config.Listen); err != nil {
			return config, err
		}
	}
	if config.Threads == 0 {
		config.Threads = runtime.GOMAXPROCS(0)
	}
	if config.Join, err = f.joining.addresses(); err != nil {
		return config, err
	}
	if f.supervised { // It ends with its launcher, which may be suspended for any time.
		config.Patience = math.MaxInt64
	}
	return config, checkKernel()
}
