package cli

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"
)

// signals ends the process at SIGINT, SIGTERM or SIGHUP, with the status that stands for the signal.
// A command that has something to save asks for an orderly stop, and then only a second signal ends it.
type signals struct {
	caught chan os.Signal
	first  atomic.Int32

	mu       sync.Mutex
	stop     func() // set for an orderly stop
	cleanups []func()
	released bool // the command is over
}

type signalsKey struct{}

// withSignals returns the context for a command. Until it catches signals they have their usual effect.
func withSignals() (_ context.Context, release func()) {
	s := &signals{caught: make(chan os.Signal, 4)}
	go s.obey()
	if os.Getpid() == 1 { // A container's first process cannot die of a signal, and Go would then exit with 2.
		s.catch()
	}
	return context.WithValue(context.Background(), signalsKey{}, s), func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.released = true
		signal.Stop(s.caught)
		close(s.caught)
	}
}

func signalsOf(ctx context.Context) *signals { return ctx.Value(signalsKey{}).(*signals) }

// catchSignals is the PreRun of a command that a scheduler may stop at any time, also while it loads data.
func catchSignals(command *cobra.Command, _ []string) { signalsOf(command.Context()).catch() }

func (s *signals) catch() {
	signal.Notify(s.caught, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(s.caught, syscall.SIGHUP)
	}
}

func (s *signals) obey() {
	for caught := range s.caught {
		number, _ := caught.(syscall.Signal)
		s.mu.Lock()
		switch {
		case s.released, number == syscall.SIGPIPE:
		case s.stop != nil && s.first.CompareAndSwap(0, int32(number)):
			s.outliveClosedPipe() // The signal may have ended a tee that reads our output.
			s.stop()
		case s.stop != nil && number == syscall.SIGHUP: // A closed terminal sends it twice: through the shell, and itself.
		default:
			// A run survives a crash at any moment, and workers end with their launcher.
			for _, cleanup := range s.cleanups {
				cleanup()
			}
			os.Exit(statusSignal + int(number))
		}
		s.mu.Unlock()
	}
}

// orderly returns a context that the first signal ends. The command must then come to its end by itself.
func (s *signals) orderly(ctx context.Context) context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, s.stop = context.WithCancel(ctx)
	s.catch()
	return ctx
}

// beforeExit has cleanup called if a signal ends the process at once.
func (s *signals) beforeExit(cleanup func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, cleanup)
}

// status returns the exit status that stands for the first signal, or 0 if none came.
func (s *signals) status() int {
	if number := s.first.Load(); number != 0 {
		return statusSignal + int(number)
	}
	return 0
}

// outliveClosedPipe makes a closed standard output an error of the write, and not the end of the process.
func (s *signals) outliveClosedPipe() { signal.Notify(s.caught, syscall.SIGPIPE) }
