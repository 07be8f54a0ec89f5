package main

import (
	"fmt"
	"strconv"
	"time"
)

// A hostJob takes one worker 10 to 25 s. It validates at most after its last step.
type hostJob struct {
	file  string
	steps int
	sets  []string
}

func (j hostJob) arguments() []string {
	args := []string{j.file, "--set", fmt.Sprint("steps=", j.steps)}
	for _, set := range j.sets {
		args = append(args, "--set", set)
	}
	return args
}

func languageOnHosts(batch, steps int, sets ...string) hostJob {
	return hostJob{languageJob, steps, append(sets,
		fmt.Sprint("batch=", batch), fmt.Sprint("optimizer.warmup=", steps/20), "data.validation_fraction=0", fmt.Sprint("validate_every=", steps))}
}

func fashionOnHosts(file string, steps int) hostJob {
	return hostJob{file, steps, []string{
		fmt.Sprint("batch=", referenceBatch), `data.validation=""`, `data.validation_labels=""`, "data.validation_fraction=0",
	}}
}

// wideOnHosts has two hidden layers of a width. Its data is small, so that the coordinator's memory shows what the state costs.
func wideOnHosts(width, batch, steps int, sets ...string) hostJob {
	return hostJob{"bench/compare/wide.toml", steps, append(sets, fmt.Sprintf("model.hidden=[%d,%d]", width, width), fmt.Sprint("batch=", batch))}
}

const (
	// frozenHidden leaves a large state with a small gradient. Every worker is then a gain, even on a slow link, and so holds the state.
	frozenHidden  = `model.freeze=["0.*","2.*"]`
	noCheckpoints = "checkpoint_every=1000h"
	// calmSteps come before a join or a checkpoint, and give the usual step.
	calmSteps = 6
)

// A machinesCase is a job on some workers, which is compared with the same job on one.
type machinesCase struct {
	name     string
	job      hostJob
	layout   hostLayout
	measures []measure
}

func machinesCases() []machinesCase {
	const ownBatch, ownSteps = 12, 170
	var (
		two       = equalHosts(2)
		twoAtWork = hostLayout{workers: two.workers, noSpares: true}
		language  = languageOnHosts(ownBatch, ownSteps)
		large     = languageOnHosts(48, 64)
		image     = fashionOnHosts(imageJob, 140)
		reference = fashionOnHosts(referenceJob, 600)
		ddp       = []string{"bench/peers/transformer.py", languageText, "--no-validation", "--batch", strconv.Itoa(ownBatch), "--steps", strconv.Itoa(ownSteps)}
		far, thin = hostWorker{roundTrip: 100 * time.Millisecond}, hostWorker{rate: "10mbit"}
		joiner    = hostLayout{workers: []hostWorker{{}, {rate: "100mbit", joinsAfter: calmSteps}}, coordinatorApart: true}
		four      = hostLayout{workers: make([]hostWorker, 4), coordinatorApart: true}
	)
	cases := []machinesCase{
		{"two-hosts-language-48", large, two, []measure{speedOverOne(0, 1.7, 1.9), separateRuns(large), exchanging}},
		{"two-hosts-language-12", language, twoAtWork, []measure{speedOverDDP(ddp, 1.05, 1.25), speedOverOne(0, 0, 0), exchanging}},
		{"two-hosts-language-12-bfloat16", languageOnHosts(ownBatch, ownSteps, "gradient_dtype=bfloat16"), two, []measure{speedOverDDP(ddp, 0, 0), speedOverOne(0, 0, 0), exchanging}},
		{"two-hosts-image-512", image, two, []measure{speedOverOne(0, 1.65, 1.9), separateRuns(image), exchanging}},
	}
	for _, added := range []struct {
		name      string
		job       hostJob
		worker    hostWorker
		must, aim float64
	}{
		{"half-speed-language-48", languageOnHosts(48, 64, "replicas=16"), hostWorker{speed: 0.5}, 1.25, 1.4},
		{"equal-language-12", language, hostWorker{}, 0.95, 0.99},
		{"tenth-speed-language-12", language, hostWorker{speed: 0.1}, 0.95, 0.99},
		{"100ms-language-12", language, far, 0.95, 0.99},
		{"10mbit-language-12", language, thin, 0.95, 0.99},
		{"100ms-reference", reference, far, 0.95, 0.99},
		{"10mbit-reference", reference, thin, 0.95, 0.99},
	} {
		adding := func(when string, joinsAfter int) machinesCase {
			worker := added.worker
			worker.joinsAfter = joinsAfter
			layout := hostLayout{workers: []hostWorker{{}, worker}}
			return machinesCase{"add-" + added.name + when, added.job, layout, []measure{speedOverOne(joinsAfter, added.must, added.aim)}}
		}
		atStart := adding("-at-start", 0)
		if added.worker.speed > 0 {
			atStart.measures = append(atStart.measures, ownSpeed(added.job, added.worker), exchanging)
		}
		cases = append(cases, atStart, adding("-mid-run", added.job.steps/10))
	}
	return append(cases,
		machinesCase{"checkpoint-300MB", wideOnHosts(8600, 64, 130, frozenHidden, "checkpoint_every=5s"), four, []measure{copiesToCoordinator, coordinatorMemory, longestStep}},
		machinesCase{"join-100mbit-no-gain", wideOnHosts(2850, 64, 150, noCheckpoints), joiner, []measure{longestStep, copiesToJoiner}},
		machinesCase{"join-100mbit-gain", wideOnHosts(4900, 1024, 60, frozenHidden, noCheckpoints), joiner, []measure{longestStep, copiesToJoiner, speedOverOne(calmSteps, 0, 0)}},
	)
}
