package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

// A process is a running command. The peers are noisy, so standard error shows only in a failure.
type process struct {
	*exec.Cmd
	stderr bytes.Buffer
}

func (c command) prepare() *process {
	p := &process{Cmd: exec.Command(c.args[0], c.args[1:]...)}
	p.Env, p.Stderr = append(os.Environ(), c.env...), &p.stderr
	return p
}

// startPiped also returns the standard output, which must be read before the wait.
func (c command) startPiped() (*process, io.Reader, error) {
	p := c.prepare()
	stdout, err := p.StdoutPipe()
	if err == nil {
		err = p.Start()
	}
	return p, stdout, p.explain(err)
}

func (p *process) wait() error { return p.explain(p.Wait()) }

func (p *process) kill() { _ = p.Process.Kill() } // It may have ended already.

func (p *process) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w\n%s", strings.Join(p.Args, " "), err, &p.stderr)
}
