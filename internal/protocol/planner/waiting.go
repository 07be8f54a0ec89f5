package planner

import (
	"fmt"
	"slices"
)

// Waiting says what the run is waiting for.
func (p *Planner) Waiting() string {
	switch p.phase {
	case restoring:
		return p.waitingForWorkers()
	case computing:
		return p.waitingInRound()
	case applying:
		return "a worker to apply the total"
	case closing, saving:
		return p.waitingForCheckpoint()
	default:
		return "nothing"
	}
}

func (p *Planner) waitingInRound() string {
	switch {
	case p.isHeldForUpload():
		return p.waitingForCheckpoint()
	case p.hold.isOn():
		return fmt.Sprintf("%s to load the state after step %d and be audited", names(p.workers.where(p.isHeldFor)), p.run.step)
	case p.round.group != nil:
		return p.waitingForAllReduce()
	default:
		return p.waitingForNodes(p.workers.all)
	}
}

func (p *Planner) waitingForCheckpoint() string {
	if u := p.checkpoints.upload; u != nil && !u.isWhole() {
		return fmt.Sprintf("the state after step %d from %s", u.step, u.uploader.name)
	} else if u != nil && !u.saving {
		return fmt.Sprintf("the digest of the state after step %d from %s", u.step, names(slices.DeleteFunc(slices.Clone(u.comparison.awaited), func(w *worker) bool { return !p.owesDigest(w) })))
	}
	return fmt.Sprintf("the checkpoint of step %d to reach the disk", p.run.step)
}

func (p *Planner) waitingForAllReduce() string {
	if busy := p.workers.where(func(w *worker) bool { return w.needsTotals() && w.stage < stageComputed }); len(busy) > 0 {
		return p.waitingForNodes(busy)
	}
	return names(p.workers.where(func(w *worker) bool { return w.needsTotals() && w.stage < stageReduced })) + " to finish the all-reduce"
}

func (p *Planner) waitingForNodes(from []*worker) string {
	var awaited []string
	for _, w := range from {
		for _, node := range w.nodes {
			if len(p.round.cover.Gaps(node)) > 0 {
				awaited = append(awaited, fmt.Sprintf("%v from %s", node, w.name))
			}
		}
	}
	if len(awaited) == 0 {
		return "a worker to catch up"
	}
	return list(awaited)
}

// Role says in a word what a worker is to the run.
func (p *Planner) Role(id WorkerID) string {
	switch w := p.workers.byID[id]; {
	case w == nil:
		return "loading"
	case w.role == spare:
		return "spare"
	case w.loading || !w.isInTeam():
		return "joining"
	case !w.canHost():
		return "behind"
	default:
		return "working"
	}
}

// LacksWorkers reports whether the run cannot go on until a worker comes.
func (p *Planner) LacksWorkers() bool {
	return p.phase == restoring && p.checkpoints.upload == nil && len(p.workers.all) < p.workersNeeded()
}

func (p *Planner) waitingForWorkers() string {
	switch ready, needed := len(p.workers.all), p.workersNeeded(); {
	case p.checkpoints.upload != nil:
		return "a checkpoint to reach the disk, to go on from it"
	case ready >= needed && p.now < p.resumption.until:
		return "the workers that may still hold the state"
	case ready >= needed && p.resumption.witness != nil:
		return "the summaries that " + p.resumption.witness.name + " has kept"
	case ready >= needed:
		return "the workers' links to be measured"
	case needed > 1:
		return fmt.Sprintf("%d workers to join (%d so far)", needed, ready)
	case p.run.incarnation == 0:
		return "a worker to join"
	default:
		return fmt.Sprintf("a worker to join: none is left, and the run will go on from step %d", p.checkpoints.saved.step+1)
	}
}
