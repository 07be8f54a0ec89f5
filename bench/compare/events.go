package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
)

// An event is a line of "lockstep train --json".
type event struct {
	Event string  `json:"event"`
	Time  float64 `json:"time"`
	Step  int     `json:"step"`
	PID   int     `json:"pid"`

	SamplesPerSecond float64 `json:"samples_per_s"`
	TokensPerSecond  float64 `json:"tokens_per_s"`
}

// follow trains in a new folder, and calls observe with each event as it happens.
func (b *bench) follow(args []string, observe func(e event, launcher int) error) error {
	binary, err := b.build("./cmd/lockstep")
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(b.scratch, "run-")
	if err != nil {
		return err
	}
	process := exec.Command(binary, append([]string{"train", "--json", "--run", dir}, args...)...)
	var stderr bytes.Buffer
	process.Stderr = &stderr
	stdout, err := process.StdoutPipe()
	if err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	events := json.NewDecoder(stdout)
	for err == nil && events.More() {
		var e event
		if err = events.Decode(&e); err == nil {
			err = observe(e, process.Process.Pid)
		}
	}
	if err != nil {
		_ = process.Process.Kill() // It may have ended already.
	}
	if err := errors.Join(err, process.Wait()); err != nil {
		return fmt.Errorf("%w\n%s", err, &stderr)
	}
	return nil
}
