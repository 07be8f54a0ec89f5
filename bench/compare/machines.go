package main

import (
	"fmt"
	"log"
	"runtime"
	"slices"
)

const sharedStepsFigure = "shared steps"

// machinesSuite measures what further workers gain and cost, on unequal hosts and links.
func machinesSuite(b *bench) error {
	cases := slices.DeleteFunc(machinesCases(), func(c machinesCase) bool { return !b.cases.MatchString(c.name) })
	if len(cases) == 0 || !canMakeHosts("machines") {
		return nil
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // or each event would wake several threads, on the workers' cores
	figures := newTable("", nil, nil)
	defer b.printMachines(cases, figures) // also after a failure, as the figures so far took minutes
	for round := range b.rounds {
		r := &machinesRound{bench: b, ddpSpeeds: map[string]float64{}, quotas: map[float64]float64{}}
		for _, c := range cases {
			log.Printf("machines, %s, round %d", c.name, round+1)
			if err := r.measure(c, figures); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	return nil
}

// A machinesRound runs DDP once for each of its command lines, and finds each quota once.
type machinesRound struct {
	*bench
	ddpSpeeds map[string]float64
	quotas    map[float64]float64 // in cores, by the speed that they give
}

func (r *machinesRound) measure(c machinesCase, figures table) (err error) {
	c.layout.workers = slices.Clone(c.layout.workers)
	for i := range c.layout.workers {
		w := &c.layout.workers[i]
		if w.cores, err = r.quotaFor(w.speed, c.job); err != nil {
			return err
		}
	}
	alone, err := r.runOnHosts(c.job.arguments(), equalHosts(1)) // just before the other run, as a shared machine's speed drifts
	if err != nil {
		return fmt.Errorf("on one worker: %w", err)
	}
	together, err := r.runOnHosts(c.job.arguments(), c.layout)
	if err != nil {
		return err
	}
	if got, want := together.done.WeightsSHA256, alone.done.WeightsSHA256; got != want || got == "" {
		return fmt.Errorf("the weights' hash is %q, and one worker's is %q", got, want)
	}
	for _, m := range c.measures {
		value, err := m.take(r, alone, together)
		if err != nil {
			return err
		}
		figures.add(c.name, m.name, value)
	}
	figures.add(c.name, sharedStepsFigure, 100*float64(together.sharedSteps)/float64(len(together.stepEnds)))
	return nil
}

// quotaFor corrects a quota once, since a process that is paused also loses what it had in the caches.
func (r *machinesRound) quotaFor(speed float64, job hostJob) (float64, error) {
	if speed > 0 && r.quotas[speed] == 0 {
		got, err := r.speedWith(speed, job)
		if err != nil {
			return 0, err
		}
		r.quotas[speed] = speed * speed / got
	}
	return r.quotas[speed], nil
}

// speedWith runs a few steps on one worker with a quota, and on one without.
func (r *machinesRound) speedWith(cores float64, job hostJob) (float64, error) {
	const steps = 12
	job.steps = steps
	free, err := r.runOnHosts(job.arguments(), equalHosts(1))
	if err != nil {
		return 0, err
	}
	slow, err := r.runOnHosts(job.arguments(), hostLayout{workers: []hostWorker{{cores: cores}}})
	return free.usualStep(steps-1) / slow.usualStep(steps-1), err
}

func (b *bench) printMachines(cases []machinesCase, figures table) {
	g := &grid{
		title: "Unequal machines; every case ended on the hash of one worker",
		head:  []string{"Case", "Measure", "Measured", "Must reach", "Aim", "Steps on all workers"},
	}
	for _, c := range cases {
		if figures.speeds[entry{c.name, sharedStepsFigure}] == nil {
			continue
		}
		shared := fmt.Sprintf("%.0f%%", figures.median(c.name, sharedStepsFigure))
		for _, m := range c.measures {
			g.add(c.name, m.name, fmt.Sprintf(m.format, figures.median(c.name, m.name)), m.target(m.must), m.target(m.aim), shared)
		}
	}
	if len(g.rows) > 0 {
		b.print(g)
	}
}
