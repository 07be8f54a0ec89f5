package main

import (
	"errors"
	"fmt"
	"sync"
)

// ddpOnHosts runs a script with its arguments on so many hosts, with one thread each.
func (b *bench) ddpOnHosts(count int, script ...string) (found measurement, err error) {
	err = withHosts(count, func(hosts namespaces) (err error) {
		var ranks []command
		for rank := range count {
			env := []string{
				"OMP_NUM_THREADS=1", "GLOO_SOCKET_IFNAME=eth0", "MASTER_ADDR=" + firstHost, "MASTER_PORT=29500",
				fmt.Sprint("WORLD_SIZE=", count), fmt.Sprint("RANK=", rank),
			}
			ranks = append(ranks, hosts.on(rank+1, env, b.python("torch")).with(script...))
		}
		found, err = measureFirst(ranks)
		return err
	})
	return found, err
}

// measureFirst runs commands side by side, of which the first reports for all.
func measureFirst(commands []command) (measurement, error) {
	errs := make([]error, len(commands))
	var others sync.WaitGroup
	for i, c := range commands[1:] {
		others.Go(func() { _, errs[i+1] = c.output() })
	}
	found, err := commands[0].measure()
	errs[0] = err
	others.Wait()
	if err := errors.Join(errs...); err != nil {
		return measurement{}, err
	}
	return found[0], nil
}
