package main

import (
	"errors"
	"fmt"
	"strings"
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

// ownSpeed runs a few steps on a slower worker alone. It may be slower than its quota says, as the pauses cost time too.
func ownSpeed(job hostJob, worker hostWorker) measure {
	const steps = 8
	job.steps = steps
	return measure{"The added worker's own speed", timesFormat, 0, 0, func(r *machinesRound, alone, _ timeline) (float64, error) {
		slow, err := r.runOnHosts(job.arguments(), hostLayout{workers: []hostWorker{worker}})
		if err != nil {
			return 0, err
		}
		return alone.usualStep(alone.trainingSteps()) / slow.usualStep(slow.trainingSteps()), nil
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
	copiesToCoordinator = measure{"Copies that the coordinator receives for each checkpoint", "%.2f", 1.1, 1, func(_ *machinesRound, _, t timeline) (float64, error) {
		if t.checkpoints < 2 {
			return 0, errors.New("the run took no checkpoint before its last: give it more steps")
		}
		return t.coordinatorReceived / t.stateBytes / float64(t.checkpoints), nil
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
