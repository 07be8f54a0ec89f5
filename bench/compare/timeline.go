package main

import "slices"

// A timeline is what happened in a run on hosts.
type timeline struct {
	stepEnds    []float64 // in seconds, from step 1
	sharedSteps int       // how many all the workers computed
	checkpoints int
	done        event
	status      struct { // of the last steps
		Step       float64 `json:"step_s"`
		Exchanging float64 `json:"exchanging_s"`
	}

	stateBytes, coordinatorMiB float64
	// These are bytes at an interface. The coordinator's count ends with the first checkpoint.
	// The joiner is the last worker, and its count ends with the first step that it shares.
	coordinatorReceived, joinerReceived float64
}

// stepSeconds returns the times of the steps after one step and up to another. Step 1 has no known start.
func (t timeline) stepSeconds(after, upTo int) (seconds []float64) {
	for step := max(after, 1) + 1; step <= min(upTo, len(t.stepEnds)); step++ {
		seconds = append(seconds, t.stepEnds[step-1]-t.stepEnds[step-2])
	}
	return seconds
}

func (t timeline) usualStep(upTo int) float64 { return median(t.stepSeconds(0, upTo)) }

// trainingSteps leaves out the last step, which may validate.
func (t timeline) trainingSteps() int { return len(t.stepEnds) - 1 }

// speedOver compares two runs of one job: the whole of them if after is 0, and otherwise their steps after that one.
func (t timeline) speedOver(other timeline, after int) float64 {
	if after == 0 {
		return t.done.SamplesPerSecond / other.done.SamplesPerSecond
	}
	elapsed := func(t timeline) float64 { return t.stepEnds[t.trainingSteps()-1] - t.stepEnds[after-1] }
	return elapsed(other) / elapsed(t)
}

// longestDelay returns how much the longest step after a calm start exceeds the usual step of that start.
func (t timeline) longestDelay(calmSteps int) float64 {
	return slices.Max(t.stepSeconds(calmSteps, t.trainingSteps())) - t.usualStep(calmSteps)
}
