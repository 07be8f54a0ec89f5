package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A command is a program with its arguments and any further environment.
type command struct {
	args, env []string
}

// with returns c with further arguments.
func (c command) with(args ...string) command {
	return command{slices.Concat(c.args, args), c.env}
}

// output runs c, and returns its standard output.
func (c command) output() ([]byte, error) {
	p := c.prepare()
	stdout, err := p.Output()
	return stdout, p.explain(err)
}

// A measurement is a line of JSON from any of the contestants.
type measurement struct {
	Name             string  `json:"name"`
	GFLOPS           float64 `json:"gflops"`
	SamplesPerSecond float64 `json:"samples_per_s"`
	TokensPerSecond  float64 `json:"tokens_per_s"`
	PauseSeconds     float64 `json:"pause_s"`
	Bytes            int     `json:"bytes"`
	MedianMS         float64 `json:"median_ms"`
	StepsPerSecond   float64 `json:"steps_per_s"`
	Seconds          float64 `json:"seconds"`
	PeakMiB          float64 `json:"peak_rss_mib"`
}

// measure runs c and returns the measurements that it prints: at least one.
func (c command) measure() ([]measurement, error) {
	stdout, err := c.output()
	if err != nil {
		return nil, err
	}
	var found []measurement
	for line := range bytes.Lines(stdout) {
		var m measurement
		if json.Unmarshal(line, &m) == nil && max(m.GFLOPS, m.SamplesPerSecond, m.TokensPerSecond, m.PauseSeconds, m.MedianMS, m.Seconds) > 0 {
			found = append(found, m)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s printed no measurement", strings.Join(c.args, " "))
	}
	return found, nil
}
