package main

import (
	"fmt"
	"log"
	"strconv"
)

const emptySteps = 5000

// The sizes and their numbers of sums are those of allreduce.py.
var sums = []struct{ mib, steps int }{{1, 200}, {16, 30}, {128, 6}}

func exchangeSuite(b *bench) error {
	g := &grid{title: "Exchange", head: []string{"Case", us, "gloo", "Ratio", "Must reach", "Aim", "Over TCP", "Ratio", "Must reach", "Aim"}}
	for _, workers := range []int{2, 4} {
		if err := b.timeSums(g, workers); err != nil {
			return err
		}
	}
	if b.cases.MatchString("empty") {
		var rates []float64
		for range b.rounds {
			m, err := b.exchange(2, 0, emptySteps)
			if err != nil {
				return err
			}
			rates = append(rates, m.StepsPerSecond)
		}
		g.add("Empty steps a second on 2 workers", figure(median(rates)), "–", "–", "3000", "10000", "–", "–", "–", "–")
	}
	if len(g.rows) > 0 {
		b.print(g)
	}
	return nil
}

func (b *bench) timeSums(g *grid, workers int) error {
	name := func(bytes int) string { return fmt.Sprintf("sum-%dMiB-%d-workers", bytes>>20, workers) }
	ms := newTable("", nil, nil)
	for round := range b.rounds {
		gloo := b.torch("bench/peers/allreduce.py", workers, 1)
		ms.cases = nil
		for _, s := range sums {
			bytes := s.mib << 20
			if !b.cases.MatchString(name(bytes)) {
				continue
			}
			log.Printf("exchange, %s, round %d", name(bytes), round+1)
			m, err := b.exchange(workers, bytes, s.steps)
			if err != nil {
				return err
			}
			ms.add(name(bytes), us, m.MedianMS)
			if m, err = b.exchange(workers, bytes, s.steps, "-tcp"); err != nil {
				return err
			}
			ms.add(name(bytes), "tcp", m.MedianMS)
			ms.cases, gloo.args = append(ms.cases, name(bytes)), append(gloo.args, strconv.Itoa(bytes))
		}
		if len(ms.cases) == 0 {
			return nil
		}
		found, err := gloo.measure()
		if err != nil {
			return err
		}
		for _, m := range found {
			ms.add(name(m.Bytes), "gloo", m.MedianMS)
		}
	}
	for _, name := range ms.cases {
		ours, theirs, tcp := ms.median(name, us), ms.median(name, "gloo"), ms.median(name, "tcp")
		g.add(name+", ms", fmt.Sprintf("%.2f", ours), fmt.Sprintf("%.2f", theirs), times(theirs/ours), times(1), times(2),
			fmt.Sprintf("%.2f", tcp), times(theirs/tcp), times(0.9), times(1.2))
	}
	return nil
}

func (b *bench) exchange(workers, bytes, steps int, flags ...string) (measurement, error) {
	binary, err := b.build("./bench/exchange")
	if err != nil {
		return measurement{}, err
	}
	found, err := command{args: append([]string{
		binary, "-workers", strconv.Itoa(workers), "-bytes", strconv.Itoa(bytes), "-steps", strconv.Itoa(steps),
	}, flags...)}.measure()
	if err != nil {
		return measurement{}, err
	}
	return found[0], nil
}
