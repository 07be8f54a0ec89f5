package planner

import (
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
)

type role int

const (
	spare  role = iota // ready, without the run's state
	member             // holds the committed state once it has read what it was sent
)

// worker is what the planner knows of a worker.
type worker struct {
	id                WorkerID
	name, peerAddress string
	threads           int
	role              role
	since             time.Duration // when it last became a member

	arrived  time.Duration
	survivor bool           // it has served the run on an earlier connection
	held     *protocol.Held // the state that it brought, until an order does away with that

	sent    int64 // the last round whose total or state it was sent
	applied int64 // the last round that it confirmed; at most sent
	loading bool  // it has not confirmed its Load
	keepsUp bool  // it was not late for the last commit, or has caught up since
	trusted bool  // its results count; a joiner's do only after an audit
	audited bool

	speed         speed
	drag          drag
	interleave    int // the most replicas that it can have under way at once; 0 if unknown
	links         links
	asSpare       spareState
	joining       joining
	feed          *feed  // set while it has a feed to read
	trial         *trial // set while it is timed, and for a first member until it has been judged worth having
	failedUploads int    // in a row

	nodes    []tree.Range // assigned in this round, less those whose partials have arrived
	isBackup bool         // other workers were assigned those nodes first
	stage    stage
	group    *division // the last that it was told of

	probe probe
	solo  *solo // set if its only node is a replica that may have killed its hosts
}

func (w *worker) isSpare() bool  { return w.role == spare }
func (w *worker) isMember() bool { return w.role == member }
func (w *worker) isSource() bool { return w.role == member && w.trusted }
func (w *worker) isPrompt() bool { return w.role == member && w.keepsUp }
func (w *worker) canHost() bool  { return w.isPrompt() && w.trusted && !w.isOnTrial() }

// needsTotals is true of the members that no feed serves.
func (w *worker) needsTotals() bool { return w.role == member && !w.follows() }

// isInTeam is true of the workers that host replicas whenever they keep up.
func (w *worker) isInTeam() bool { return w.needsTotals() && w.trusted && !w.isOnTrial() }

// noteCatchingUp makes w fit for work again, once it has confirmed all that it was sent.
func (w *worker) noteCatchingUp() { w.keepsUp = w.keepsUp || w.applied == w.sent }

// roster is the workers that are connected.
type roster struct {
	all    []*worker // by arrival
	byID   map[WorkerID]*worker
	losses int // so far
}

func (r *roster) has(w *worker) bool                 { return r.byID[w.id] == w }
func (r *roster) count(match func(*worker) bool) int { return count(r.all, match) }

func (r *roster) where(match func(*worker) bool) (found []*worker) {
	for _, w := range r.all {
		if match(w) {
			found = append(found, w)
		}
	}
	return found
}

func count(workers []*worker, match func(*worker) bool) (n int) {
	for _, w := range workers {
		if match(w) {
			n++
		}
	}
	return n
}

func without(workers, others []*worker) []*worker {
	return slices.DeleteFunc(slices.Clone(workers), func(w *worker) bool { return slices.Contains(others, w) })
}

func (r *roster) cancelAssignments() {
	for _, w := range r.all {
		w.cancelAssignment()
	}
}

func (w *worker) cancelAssignment() {
	w.nodes, w.solo, w.isBackup, w.stage = nil, nil, false, stageComputing
}
