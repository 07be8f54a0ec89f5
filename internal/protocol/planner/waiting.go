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
	case gathering:
		return p.waitingForWorkers()
	case computing:
		if p.turn.circle != nil {
			return p.waitingForExchange()
		}
		return p.waitingForNodes(p.workers)
	case holding:
		return "a worker to apply the total"
	case uploading:
		return fmt.Sprintf("the state after step %d from %s", p.step, names(p.where(func(w *worker) bool { return p.pause.awaited[w] })))
	case copying:
		return fmt.Sprintf("%s to load the state after step %d", names(p.loadingJoiners()), p.step)
	case closing:
		return fmt.Sprintf("the checkpoint of step %d to reach the disk", p.step)
	default:
		return "nothing"
	}
}

func (p *Planner) waitingForNodes(from []*worker) string {
	var owed []string
	for _, w := range from {
		for _, node := range w.owes {
			if len(p.turn.cover.Gaps(node)) > 0 {
				owed = append(owed, fmt.Sprintf("%v from %s", node, w.name))
			}
		}
	}
	if len(owed) == 0 {
		return "a worker to catch up"
	}
	return list(owed)
}

// Role says in a word what a worker is to the run.
func (p *Planner) Role(id WorkerID) string {
	switch w := p.byID[id]; {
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
func (p *Planner) LacksWorkers() bool { return p.phase == gathering && len(p.checkpoints.writing) == 0 }

func (p *Planner) waitingForWorkers() string {
	switch ready, needed := len(p.where((*worker).isSpare)), p.workersNeeded(); {
	case len(p.checkpoints.writing) > 0:
		return "a checkpoint to reach the disk, to go on from it"
	case needed > 1:
		return fmt.Sprintf("%d workers to join (%d so far)", needed, ready)
	case p.incarnation == 0:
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
