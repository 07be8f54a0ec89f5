package planner

import (
	"fmt"
	"strings"
)

// maxNamed keeps a reason to one line on a large cluster.
const maxNamed = 4

// Waiting says what the run is waiting for.
func (p *Planner) Waiting() string {
	switch p.phase {
	case restoring:
		return p.waitingForWorkers()
	case computing:
		if p.round.group != nil {
			return p.waitingForAllReduce()
		}
		return p.waitingForNodes(p.workers.all)
	case applying:
		return "a worker to apply the total"
	case uploading:
		return fmt.Sprintf("the state after step %d from %s", p.run.step, names(p.workers.where(p.pause.awaits)))
	case loading:
		return fmt.Sprintf("%s to load the state after step %d", names(p.workers.where(p.pause.awaits)), p.run.step)
	case closing:
		return fmt.Sprintf("the checkpoint of step %d to reach the disk", p.run.step)
	default:
		return "nothing"
	}
}

func (p *Planner) waitingForAllReduce() string {
	if busy := p.workers.where(func(w *worker) bool { return w.isMember() && w.stage < stageComputed }); len(busy) > 0 {
		return p.waitingForNodes(busy)
	}
	return names(p.workers.where(func(w *worker) bool { return w.isMember() && w.stage < stageReduced })) + " to finish the all-reduce"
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
	case w.role == member && (w.loading || !w.trusted):
		return "joining"
	case !w.canHost():
		return "behind"
	default:
		return "working"
	}
}

// LacksWorkers reports whether the run cannot go on until a worker comes.
func (p *Planner) LacksWorkers() bool { return p.phase == restoring && len(p.checkpoints.writing) == 0 }

func (p *Planner) waitingForWorkers() string {
	switch ready, needed := p.workers.count((*worker).isSpare), p.workersNeeded(); {
	case len(p.checkpoints.writing) > 0:
		return "a checkpoint to reach the disk, to go on from it"
	case needed > 1:
		return fmt.Sprintf("%d workers to join (%d so far)", needed, ready)
	case p.run.incarnation == 0:
		return "a worker to join"
	default:
		return fmt.Sprintf("a worker to join: none is left, and the run will go on from step %d", p.checkpoints.saved.step+1)
	}
}

func names(workers []*worker) string {
	var all []string
	for _, w := range workers {
		all = append(all, w.name)
	}
	return list(all)
}

func list(items []string) string {
	if len(items) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:maxNamed], ", "), len(items)-maxNamed)
	}
	return strings.Join(items, ", ")
}
