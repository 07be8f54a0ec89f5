package main

import (
	"encoding/json"
	"errors"
	"io"
	"os"
)

// An event is a line of "lockstep train --json".
type event struct {
	Event   string  `json:"event"`
	Time    float64 `json:"time"`
	Step    int     `json:"step"`
	PID     int     `json:"pid"`
	Workers int     `json:"workers"`
	Address string  `json:"address"`

	WeightsSHA256    string  `json:"weights_sha256"`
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
	train := command{args: []string{binary, "train", "--json", "--run", dir}, env: []string{"XDG_CACHE_HOME=" + b.cache()}}
	launcher, stdout, err := train.with(args...).startPiped()
	if err != nil {
		return err
	}
	return launcher.followEvents(stdout, func(e event) error { return observe(e, launcher.Process.Pid) })
}

// followEvents returns when the process has ended. It kills the process if observe fails.
func (p *process) followEvents(stdout io.Reader, observe func(event) error) (err error) {
	events := json.NewDecoder(stdout)
	for err == nil && events.More() {
		var e event
		if err = events.Decode(&e); err == nil {
			err = observe(e)
		}
	}
	if err != nil {
		p.kill()
	}
	return errors.Join(err, p.wait())
}
