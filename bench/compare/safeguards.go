package main

import (
	"fmt"
	"log"
	"slices"
)

// A guardedJob runs for about half a minute on two workers, which is long enough for several checkpoints and audits.
type guardedJob struct {
	name string
	args []string
}

var guardedJobs = []guardedJob{
	{"reference", []string{referenceJob, "--set", "epochs=40"}},
	{"language", []string{languageJob, "--set", "steps=1500"}},
	{"language-13M-parameters", []string{
		languageJob, "--set", "steps=150", "--set", "model.width=512", "--set", "model.heads=8", "--set", "model.inner=1408",
	}},
}

// The ways to run a job. Every run ends with a checkpoint, which is timed by itself.
const (
	unguarded = iota
	audited
	checkpointed
	checkpointedOften // so often that the cost of one checkpoint stands out from the noise
)

var guardFlags = [][]string{
	unguarded:         {"--set", "audit=false", "--set", "checkpoint_every=1000h"},
	audited:           {"--set", "checkpoint_every=1000h"},
	checkpointed:      {"--set", "audit=false"},
	checkpointedOften: {"--set", "audit=false", "--set", "checkpoint_every=200ms"},
}

// A guardedRun is timed from the last worker's joining to the last step.
type guardedRun struct {
	seconds, lastCheckpointSeconds float64
	checkpoints                    int // before the last step
}

// safeguardsSuite measures what the audit and checkpoints add to a run's time.
func safeguardsSuite(b *bench) error {
	g := &grid{
		title: "Checkpoints and the audit: the median, and the range of the rounds",
		head:  []string{"Job", "With neither, s", "The audit adds, %", "Checkpoints add, %", "One checkpoint, ms", "The last checkpoint, ms"},
	}
	for _, job := range guardedJobs {
		if !b.cases.MatchString(job.name) {
			continue
		}
		var plain, audit, checkpoints, each, last []float64
		for round := range b.rounds {
			log.Printf("safeguards, %s, round %d", job.name, round+1)
			runs := make([]guardedRun, len(guardFlags))
			for turn := range runs {
				way := (turn + round) % len(runs) // so that no way always goes first
				if err := runs[way].measure(b, slices.Concat(job.args, guardFlags[way])); err != nil {
					return err
				}
			}
			base, often := runs[unguarded], runs[checkpointedOften]
			plain = append(plain, base.seconds)
			audit = append(audit, 100*(runs[audited].seconds/base.seconds-1))
			checkpoints = append(checkpoints, 100*(runs[checkpointed].seconds/base.seconds-1))
			each = append(each, 1000*(often.seconds-base.seconds)/float64(often.checkpoints))
			last = append(last, 1000*base.lastCheckpointSeconds)
		}
		g.add(job.name, spread(plain), spread(audit), spread(checkpoints), spread(each), spread(last))
	}
	if len(g.rows) > 0 {
		b.print(g)
	}
	return nil
}

func (r *guardedRun) measure(b *bench, args []string) error {
	var start, end float64
	var saved int
	return b.follow(append(args, "--workers", "2", "--threads", "1"), func(e event, _ int) error {
		switch e.Event {
		case "worker_joined":
			start = e.Time
		case "checkpoint":
			saved++
		case "step":
			end, r.checkpoints = e.Time, saved
		case "done":
			r.seconds, r.lastCheckpointSeconds = end-start, e.Time-end
		}
		return nil
	})
}

func spread(values []float64) string {
	return fmt.Sprintf("%.1f (%.1f to %.1f)", median(values), slices.Min(values), slices.Max(values))
}
