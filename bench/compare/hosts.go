package main

import (
	"bufio"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const (
	linkRate  = "1gbit"
	firstHost = "10.77.0.1" // as testbeds/netns-up.sh numbers them
)

// canMakeHosts says so if a suite must be left out.
func canMakeHosts(suite string) bool {
	root := os.Geteuid() == 0
	if !root {
		log.Print(suite, ": left out, as namespaces need root")
	}
	return root
}

// namespaces is the name of a set of hosts, which count from 1.
type namespaces string

var hostSets atomic.Int64

// withHosts makes hosts on links of linkRate, for as long as use runs.
func withHosts(count int, use func(namespaces) error) error {
	hosts := namespaces(fmt.Sprint("lockstep-bench-", os.Getpid(), "-set", hostSets.Add(1)))
	if err := hosts.script("start", strconv.Itoa(count), linkRate); err != nil {
		return err
	}
	return errors.Join(use(hosts), hosts.script("stop"))
}

func (n namespaces) script(verb string, args ...string) error {
	_, err := command{args: slices.Concat([]string{"bash", "testbeds/netns-up.sh", verb, string(n)}, args)}.output()
	return err
}

func (n namespaces) on(host int, env []string, args ...string) command {
	return n.in(strconv.Itoa(host), env, args...)
}

func (n namespaces) in(place string, env []string, args ...string) command {
	return command{args: append([]string{"ip", "netns", "exec", string(n) + "-" + place}, args...), env: env}
}

// limit takes a rate as tc writes it.
func (n namespaces) limit(host int, rate string) error {
	return n.script("limit", strconv.Itoa(host), rate)
}

// moveAway puts a delay line into a host's link. The link is cut once stop is called.
func (n namespaces) moveAway(host int, roundTrip time.Duration, delayLine string) (stop func(), err error) {
	if err := n.script("detour", strconv.Itoa(host)); err != nil {
		return nil, err
	}
	line := n.in("sw", []string{"GOMAXPROCS=1"}, delayLine, "-delay", (roundTrip / 2).String(), fmt.Sprint("near", host), fmt.Sprint("far", host))
	process, stdout, err := line.startPiped()
	if err != nil {
		return nil, err
	}
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		return nil, errors.Join(err, process.wait())
	}
	return func() {
		process.kill()
		_ = process.wait() // It was killed.
	}, nil
}

// receivedBytes counts all that has reached a host's interface, with the headers.
func (n namespaces) receivedBytes(host int) (float64, error) {
	count, err := n.on(host, nil, "cat", "/sys/class/net/eth0/statistics/rx_bytes").output()
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(strings.TrimSpace(string(count)), 64)
}
