package main

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
)

// A measure is one row of a case. A target of 0 is none.
type measure struct {
	name, format string
	must, aim    float64
	take         func(r *machinesRound, alone, together timeline) (float64, error)
}

const timesFormat = "%.2f×"

// speedOverOne counts the steps after a worker is started, or with 0 the whole run.
func speedOverOne(joinsAfter int, must, aim float64) measure {
	return measure{"Speed against one worker", timesFormat, must, aim, func(_ *machinesRound, alone, together timeline) (float64, error) {
		return together.speedOver(alone, joinsAfter), nil
	}}
}

// ownSpeed checks a slower worker's quota.
func ownSpeed(job hostJob, worker hostWorker) measure {
	return measure{"The added worker's own speed", timesFormat, 0, 0, func(r *machinesRound, _, _ timeline) (float64, error) {
		return r.speedWith(r.quotas[worker.speed], job)
	}}
}

// separateRuns shows what the machine allows: two hosts that share its caches and its memory, and never wait for each other.
func separateRuns(job hostJob) measure {
	return measure{"Two separate runs at once, against one", timesFormat, 0, 0, func(r *machinesRound, alone, _ timeline) (float64, error) {
		var runs [2]timeline
		var group errgroup.Group
		for i := range runs {
			group.Go(func() (err error) {
				runs[i], err = r.runOnHosts(job.arguments(), equalHosts(1))
				return err
			})
		}
		err := group.Wait()
		return runs[0].speedOver(alone, 0) + runs[1].speedOver(alone, 0), err
	}}
}

// speedOverDDP takes a language model's script with its arguments, for two hosts.
func speedOverDDP(script []string, must, aim float64) measure {
	return measure{"Speed against DDP", timesFormat, must, aim, func(r *machinesRound, _, together timeline) (float64, error) {
		key := strings.Join(script, " ")
		if r.ddpSpeeds[key] == 0 {
			ddp, err := r.ddpOnHosts(2, script...)
			if err != nil {
				return 0, err
			}
			r.ddpSpeeds[key] = ddp.TokensPerSecond
		}
		return together.done.TokensPerSecond / r.ddpSpeeds[key], nil
	}}
}

var (
	exchanging = measure{"The part of a step that is not the slower worker's computing", "%.0f%%", 0, 0, func(_ *machinesRound, _, t timeline) (float64, error) {
		return 100 * t.status.Exchanging / t.status.Step, nil
	}}
	copiesToCoordinator = measure{"Copies that the coordinator receives for a checkpoint", "%.2f", 1.1, 1, func(_ *machinesRound, _, t timeline) (float64, error) {
		if t.checkpoints < 2 {
			return 0, errors.New("the run took no checkpoint before its last: give it more steps")
		}
		return t.coordinatorReceived / t.stateBytes, nil
	}}
	coordinatorMemory = measure{"The coordinator's peak memory", "%.0f MiB", 150, 80, func(_ *machinesRound, _, t timeline) (float64, error) {
		return t.coordinatorMiB, nil
	}}
	longestStep = measure{"The longest step over the usual", "%+.2f s", 1, 0.2, func(_ *machinesRound, _, t timeline) (float64, error) {
		return t.longestDelay(calmSteps), nil
	}}
	copiesToJoiner = measure{"Copies that the joiner receives before it computes", "%.2f", 0, 0, func(_ *machinesRound, _, t timeline) (float64, error) {
		return t.joinerReceived / t.stateBytes, nil
	}}
)

func (m measure) target(value float64) string {
	if value == 0 {
		return "–"
	}
	return fmt.Sprintf(m.format, value)
}
