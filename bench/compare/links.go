package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"sync"
)

const (
	linkHosts = 4
	linkRate  = "1gbit"

	referenceBatch = 512
	firstHost      = "10.77.0.1" // as testbeds/netns-up.sh numbers them
)

// linksSuite runs the reference job on hosts that are network namespaces, with one worker of one thread on each.
func linksSuite(b *bench) (err error) {
	if !b.cases.MatchString(linkRate) {
		return nil
	}
	if os.Geteuid() != 0 {
		log.Print("links: left out, as namespaces need root")
		return nil
	}
	hosts := namespaces(fmt.Sprint("lockstep-bench-", os.Getpid()))
	if err := hosts.script("start", strconv.Itoa(linkHosts), linkRate); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, hosts.script("stop")) }()

	speeds := newTable("", nil, nil)
	for round := range b.rounds {
		log.Printf("links, round %d", round+1)
		ours, err := b.lockstepOn(hosts, linkHosts, referenceBatch)
		if err != nil {
			return err
		}
		theirs, err := b.ddpOn(hosts)
		if err != nil {
			return err
		}
		speeds.add(linkRate, us, ours)
		speeds.add(linkRate, "torch", theirs)
	}
	ours, theirs := speeds.median(linkRate, us), speeds.median(linkRate, "torch")
	g := &grid{title: "Links, in samples a second", head: []string{"Case", us, "torch", "Ratio", "Must reach", "Aim"}}
	g.add("4-hosts-"+linkRate, figure(ours), figure(theirs), times(ours/theirs), times(1), times(1.25))
	b.print(g)
	return b.secondHost(hosts)
}

// secondHost finds the batch from which a second host pays: it sets a step's computing, while the gradient stays the same.
func (b *bench) secondHost(hosts namespaces) error {
	g := &grid{title: "A second host, in samples a second", head: []string{"Batch", "1 host", "2 hosts", "Ratio"}}
	for _, batch := range []int{referenceBatch, 2 * referenceBatch, 8 * referenceBatch} {
		speeds, name := newTable("", nil, nil), strconv.Itoa(batch)
		for range b.rounds {
			for _, count := range []int{1, 2} {
				speed, err := b.lockstepOn(hosts, count, batch)
				if err != nil {
					return err
				}
				speeds.add(name, strconv.Itoa(count), speed)
			}
		}
		one, two := speeds.median(name, "1"), speeds.median(name, "2")
		g.add(name, figure(one), figure(two), times(two/one))
	}
	b.print(g)
	return nil
}

func (b *bench) lockstepOn(hosts namespaces, count, batch int) (float64, error) {
	binary, err := b.build("./cmd/lockstep")
	if err != nil {
		return 0, err
	}
	dir, err := os.MkdirTemp(b.scratch, "run-")
	if err != nil {
		return 0, err
	}
	env, address := []string{"LOCKSTEP_SECRET=" + rand.Text()}, firstHost+":7946"
	all := []command{hosts.on(1, env, binary, "coordinator", "examples/fashion-mnist.toml", "--set", "epochs=2",
		"--set", fmt.Sprint("batch=", batch), "--run", dir, "--listen", address, "--min-workers", strconv.Itoa(count), "--json")}
	for host := 1; host <= count; host++ {
		all = append(all, hosts.on(host, env, binary, "worker", "--join", address, "--threads", "1"))
	}
	return speedOfFirst(all)
}

func (b *bench) ddpOn(hosts namespaces) (float64, error) {
	var all []command
	for rank := range linkHosts {
		env := []string{
			"OMP_NUM_THREADS=1", "GLOO_SOCKET_IFNAME=eth0", "MASTER_ADDR=" + firstHost, "MASTER_PORT=29500",
			fmt.Sprint("WORLD_SIZE=", linkHosts), fmt.Sprint("RANK=", rank),
		}
		all = append(all, hosts.on(rank+1, env, b.python("torch"), "bench/peers/ddp.py", "--epochs", "2"))
	}
	return speedOfFirst(all)
}

// speedOfFirst runs commands side by side, of which the first reports for all.
func speedOfFirst(commands []command) (float64, error) {
	errs := make([]error, len(commands))
	var others sync.WaitGroup
	for i, c := range commands[1:] {
		others.Go(func() { _, errs[i+1] = c.output() })
	}
	found, err := commands[0].measure()
	errs[0] = err
	others.Wait()
	if err := errors.Join(errs...); err != nil {
		return 0, err
	}
	return found[0].SamplesPerSecond, nil
}

// namespaces is the name of a set of hosts.
type namespaces string

func (n namespaces) script(verb string, args ...string) error {
	_, err := command{args: slices.Concat([]string{"bash", "testbeds/netns-up.sh", verb, string(n)}, args)}.output()
	return err
}

func (n namespaces) on(host int, env []string, args ...string) command {
	return command{args: append([]string{"ip", "netns", "exec", fmt.Sprint(n, "-", host)}, args...), env: env}
}
