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
}

func catchSignals() *signals {
	s := &signals{caught: make(chan os.Signal, 2)}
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
