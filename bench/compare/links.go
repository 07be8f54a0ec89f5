package main

import (
	"fmt"
	"log"
	"runtime"
	"strconv"
)

const (
	linkHosts = 4

	referenceJob, referenceBatch = "examples/fashion-mnist.toml", 512
)

// linksSuite runs the reference job on hosts that are network namespaces, with one worker of one thread on each.
func linksSuite(b *bench) error {
	if !b.cases.MatchString(linkRate) || !canMakeHosts("links") {
		return nil
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // or each event would wake several threads, on the workers' cores
	speeds := newTable("", nil, nil)
	for round := range b.rounds {
		log.Printf("links, round %d", round+1)
		ours, err := b.referenceOnHosts(linkHosts, referenceBatch)
		if err != nil {
			return err
		}
		theirs, err := b.ddpOnHosts(linkHosts, "bench/peers/ddp.py", "--epochs", "2")
		if err != nil {
			return err
		}
		speeds.add(linkRate, us, ours)
		speeds.add(linkRate, "torch", theirs.SamplesPerSecond)
	}
	ours, theirs := speeds.median(linkRate, us), speeds.median(linkRate, "torch")
	g := &grid{title: "Links, in samples a second", head: []string{"Case", us, "torch", "Ratio", "Must reach", "Aim"}}
	g.add("4-hosts-"+linkRate, figure(ours), figure(theirs), times(ours/theirs), times(1), times(1.25))
	b.print(g)
	return b.secondHost()
}

// secondHost finds the batch from which a second host pays: it sets a step's computing, while the gradient stays the same.
func (b *bench) secondHost() error {
	g := &grid{title: "A second host, in samples a second", head: []string{"Batch", "1 host", "2 hosts", "Ratio"}}
	for _, batch := range []int{referenceBatch, 2 * referenceBatch, 8 * referenceBatch} {
		speeds, name := newTable("", nil, nil), strconv.Itoa(batch)
		for range b.rounds {
			for _, count := range []int{1, 2} {
				speed, err := b.referenceOnHosts(count, batch)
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

// referenceOnHosts returns samples a second, with every host at work.
func (b *bench) referenceOnHosts(count, batch int) (float64, error) {
	layout := equalHosts(count)
	layout.noSpares = true
	run, err := b.runOnHosts([]string{referenceJob, "--set", "epochs=2", "--set", fmt.Sprint("batch=", batch)}, layout)
	return run.done.SamplesPerSecond, err
}
