package cli

import (
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
)

// signals turns a first SIGINT or SIGTERM into an orderly stop, and a second into an exit.
type signals struct {
	caught chan os.Signal
	first  atomic.Int32
	// beforeExit tidies up at a second signal. Set it before onFirst.
	beforeExit func()
}

func catchSignals() *signals {
	s := &signals{caught: make(chan os.Signal, 2), beforeExit: func() {}}
	signal.Notify(s.caught, syscall.SIGINT, syscall.SIGTERM)
	return s
}

// onFirst calls stop at the first signal, even one that came before this call.
func (s *signals) onFirst(stop func()) {
	go func() {
		for caught := range s.caught {
			number, _ := caught.(syscall.Signal)
			if !s.first.CompareAndSwap(0, int32(number)) {
				// A run survives a crash at any moment, and workers end with their launcher.
				s.beforeExit()
				os.Exit(statusSignal + int(number))
			}
			go stop()
		}
	}()
}

// status returns the exit status that stands for the first signal, or 0 if none came.
func (s *signals) status() int {
	if number := s.first.Load(); number != 0 {
		return statusSignal + int(number)
	}
	return 0
}

func (s *signals) release() {
	signal.Stop(s.caught)
	close(s.caught)
}

// outliveClosedPipe makes a closed standard output an error of the write, and not the end of the process.
func outliveClosedPipe() (release func()) {
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGPIPE)
	return func() { signal.Stop(caught) }
}
