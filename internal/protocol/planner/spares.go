package planner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/cost"
)

// A spare is tried again after firstRetry, or after retryRounds if those take longer. That doubles with each try, up to maxTries.
const (
	firstRetry  = 15 * time.Second
	retryRounds = 100
	maxTries    = 7
)

// A reason that rests on a link is given again once the link has changed by this factor, as its figures are then wrong.
const linkChange = 2

// cause is why a worker is a spare.
type cause int

const (
	noCause cause = iota // it is about to join
	noRoom
	slowComputing
	slowExchange
	badCopies
)

type reason struct {
	cause cause
	text  string
}

// spareState is what a spare waits for.
type spareState struct {
	reason  reason
	link    time.Duration // its linkBurden when it was told the reason
	waits   bool          // for its next try, when its links are measured again
	since   time.Duration // when it began to
	benched bool          // it may not join before then
	tries   int
	unread  bool // it has not yet read all that it was sent as a member
}

func (w *worker) mayJoin() bool { return w.isSpare() && !w.asSpare.benched && !w.asSpare.unread }

func (w *worker) isRetried() bool { return w.asSpare.tries > 0 && !w.isInTeam() }

func (p *Planner) isCandidate(w *worker) bool {
	return w.mayJoin() && (w.isMeasured() || p.config.NoSpares)
}

// candidates returns the spares that could join now.
func (p *Planner) candidates() []*worker {
	return p.workers.where(p.isCandidate)
}

// putAside makes a spare of a member that does the run no good, until its next try.
func (p *Planner) putAside(w *worker, why reason) {
	if p.now-w.since > p.retryGap(w) { // it has worked well for a while
		w.asSpare.tries = 0
	}
	w.asSpare.benched = true
	p.scheduleRetry(w)
	p.demote(w, why)
}

// turnDown leaves a spare a candidate, as its chances change with the run.
func (p *Planner) turnDown(w *worker, why reason) {
	if !w.asSpare.waits && (why.cause != noRoom || w.speed.known) {
		p.scheduleRetry(w)
	}
	told, link := w.asSpare.link, p.linkBurden(w)
	if w.asSpare.reason.cause != why.cause || why.cause == slowExchange && max(told, link) > linkChange*min(told, link) {
		w.asSpare.reason, w.asSpare.link, w.held = why, link, nil
		p.send(w, 0, protocol.Spare{Reason: why.text})
	}
}

// linkBurden puts a link's rate and round trip in one figure, which does not vary with the rounds.
func (p *Planner) linkBurden(w *worker) time.Duration {
	burdens := cost.Job{Bytes: minProbeBytes}.BurdensOf(p.costOf(w))
	return burdens.Latency + burdens.Transfer
}

// retryGap goes by the rounds as they are now, and not as they were while the worker slowed them.
func (p *Planner) retryGap(w *worker) time.Duration {
	return max(firstRetry, retryRounds*p.window.roundTime) << w.asSpare.tries
}

func (p *Planner) scheduleRetry(w *worker) {
	w.asSpare.waits, w.asSpare.since = true, p.now
}

// retrySpares gives spares another chance: those whose time has come, or else all.
func (p *Planner) retrySpares(all bool) {
	for _, w := range p.workers.all {
		if s := &w.asSpare; w.isSpare() && s.waits && (all || p.now-s.since >= p.retryGap(w)) {
			s.waits, s.benched, s.tries = false, false, min(s.tries+1, maxTries)
			w.speed = speed{}
			w.measureAgain()
			p.admissionDue, p.prober.due = true, true
		}
	}
}

// explain says why the run is better off with the kept workers than with w among them.
func (p *Planner) explain(job cost.Job, w *worker, kept []*worker) reason {
	if len(kept) >= p.config.Replicas {
		return reason{noRoom, "every replica has a host already"}
	}
	costs, own := p.costs(kept), p.costOf(w)
	burdens, fastest := job.BurdensOf(own), slices.MinFunc(costs, func(a, b cost.Worker) int { return int(a.Replica - b.Replica) })
	slower := burdens.Computing - job.BurdensOf(fastest).Computing
	hosts := make([]int, len(kept)+1)
	for i := range hosts {
		hosts[i] = i
	}
	alone, joined := job.Divide(costs, hosts[:len(kept)], measuredMargin), job.Divide(append(costs, own), hosts, measuredMargin)
	why, isolation := reason{cause: slowExchange}, w.links.isolation
	for _, other := range kept {
		isolation = cmp.Or(isolation, other.links.isolation)
	}
	switch worst := max(slower, burdens.Latency, burdens.Transfer, job.Overhead); {
	case w.speed.known && slower > 0 && (worst == slower || own.Replica > alone.Time): // The second would be no gain on any link.
		why = reason{slowComputing, fmt.Sprintf("it takes %s for a replica, and the fastest worker %s", roughly(own.Replica), roughly(fastest.Replica))}
	case isolation != "":
		why.text = "all sums would go through the coordinator, as it and another worker cannot reach each other (" + isolation + ")"
	case worst == burdens.Transfer && worst > 0:
		why.text = fmt.Sprintf("its link carries %s, and each step exchanges %s", bitRate(own.ToPeers.Rate), byteSize(job.Bytes))
		p.adviseOnSpare(joined)
	case worst == burdens.Latency && worst > 0:
		why.text = fmt.Sprintf("it is %s away, there and back", roughly(own.ToCoordinator.RoundTrip))
	default:
		why.text = "the exchange with it takes more time than it saves"
	}
	if joined.Time > alone.Time {
		why.text += fmt.Sprintf(": with it a step takes about %s in place of %s", roughly(joined.Time), roughly(alone.Time))
	}
	return why
}
