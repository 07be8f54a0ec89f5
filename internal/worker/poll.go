package worker

import (
	"os"
	"runtime"
)

// A poller lets the goroutines of an all-reduce run while every thread computes.
//
// Go looks at its sockets only when a thread has nothing to run, or else every 10 ms, and runtime.Gosched does not change that.
// Waiting for a byte to come through a pipe does.
type poller struct {
	in, out *os.File
	polled  chan struct{}
}

func newPoller() (*poller, error) {
	out, in, err := os.Pipe()
	return &poller{in: in, out: out, polled: make(chan struct{})}, err
}

// serve returns once the poller is closed.
func (p *poller) serve() {
	defer close(p.polled)
	for one := make([]byte, 1); ; p.polled <- struct{}{} {
		if _, err := p.out.Read(one); err != nil {
			_ = p.out.Close() // it was only read
			return
		}
	}
}

// close comes after the last yield.
func (p *poller) close() { _ = p.in.Close() } // nothing is left to write

var oneByte = []byte{0}

// yield returns once the goroutines whose sockets are ready have had their turn.
func (p *poller) yield() {
	if _, err := p.in.Write(oneByte); err == nil {
		<-p.polled
	}
	runtime.Gosched()
}
