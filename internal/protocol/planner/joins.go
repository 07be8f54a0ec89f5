package planner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/cost"
)

const (
	// A joiner can catch up if it takes in a total in this part of a round.
	catchUpShare = 0.8
	// It has caught up once it is within one total, or within this much time if the rounds are shorter.
	caughtUp = 25 * time.Millisecond
	// It is given up after minPatience, and patienceFactor times what its copy and one round should take.
	minPatience    = 10 * time.Second
	patienceFactor = 10
	// The run waits for a copy only if it should gain this many times the wait, as the gain is an estimate.
	waitFactor = 2
	// A member feeds one joiner at a time, or as many as have this much state between them.
	sharedFeedBytes = 16 << 20
	// minTotalBytes is what even an empty total takes in a queue.
	minTotalBytes = 1 << 10
)

// A feed brings a joiner the state from a member, and then the totals that it misses meanwhile.
type feed struct {
	id       protocol.CopyID
	source   *worker
	relayed  bool
	deadline time.Duration

	backlog []int // the bytes of each total that the joiner has not applied
	bytes   int   // their sum
	ended   bool  // later totals reach the joiner as they do any member
}

// joining is how a worker's joins have gone.
type joining struct {
	failedCopies int  // in a row
	fellBehind   bool // it did not catch up
	waitedFor    bool // the run has waited for it, which happens once
}

// An admission is a spare that joins when the step is over.
type admission struct {
	worker *worker
	held   bool // the run waits for it
}

func (w *worker) follows() bool { return w.feed != nil && !w.feed.ended }

func (p *Planner) followersOf(source *worker) []*worker {
	return p.workers.where(func(w *worker) bool { return w.feed != nil && w.feed.source == source })
}

func (p *Planner) isEndingAFeed(source *worker) bool {
	return slices.ContainsFunc(p.followersOf(source), func(w *worker) bool { return w.feed.ended })
}

// admitSpares decides which spares are worth a copy.
func (p *Planner) admitSpares() {
	if p.retrySpares(false); !p.admissionDue {
		return
	}
	candidates, members := slices.DeleteFunc(p.candidates(), (*worker).isOnTrial), p.seniorsFirst()
	if p.noteFastest(); !p.fastest.known && !p.config.NoSpares && slices.ContainsFunc(candidates, (*worker).isRemote) {
		return // a link is slow or fast only beside a step
	}
	if p.admissions, p.admissionDue = nil, false; len(candidates) == 0 {
		return
	}
	kept := p.choose(slices.Concat(members, candidates))
	if p.admissionDue = p.timeSpares(candidates, kept); p.admissionDue { // the choice rested on hopes
		return
	}
	present := p.divideAmong(members).Time
	expected := p.divideAmong(kept).Time
	saved := (present - expected).Seconds() * float64(p.config.Steps-p.run.step)
	source := slices.MinFunc(members, byLinkToCoordinator)
	for _, w := range candidates {
		perTotal := p.transferTime(p.window.bytes, source, w) + p.fastest.apply
		canCatchUp := perTotal <= time.Duration(catchUpShare*float64(max(present, p.window.roundTime)))
		wait := p.transferTime(p.stateBytes, source, w)
		mayWait := !w.joining.waitedFor && (wait == 0 || estimatedMargin.Beats(expected, present) && saved > waitFactor*wait.Seconds())
		switch {
		case !slices.Contains(kept, w):
			p.turnDown(w, p.explain(p.job(), w, kept))
		case p.config.NoSpares || mayWait && (!canCatchUp || w.joining.fellBehind):
			p.admissions = append(p.admissions, admission{w, true})
		case canCatchUp || wait == 0:
			p.admissions = append(p.admissions, admission{w, false})
		default:
			p.turnDown(w, reason{slowExchange, fmt.Sprintf("it could not catch up with the run: a step takes %s, and its total takes %s to come from %s",
				roughly(present), roughly(perTotal), source.name)})
		}
	}
}

func (p *Planner) transferTime(bytes int, from, to *worker) time.Duration {
	return max(cost.Transfer(bytes, p.costOf(from).ToPeers), cost.Transfer(bytes, p.costOf(to).ToPeers))
}

// sourceFor returns nil if every member that could feed a joiner is busy with others.
func (p *Planner) sourceFor(fed map[*worker]int) *worker {
	sources := p.workers.where(func(w *worker) bool {
		return w.canHost() && w.feed == nil && (p.config.InProcess || fed[w] < max(sharedFeedBytes/max(p.stateBytes, 1), 1))
	})
	if len(sources) == 0 {
		return nil
	}
	return slices.MinFunc(sources, func(a, b *worker) int { return cmp.Or(fed[a]-fed[b], byLinkToCoordinator(a, b)) })
}

// startFeeds comes between two steps. Joiners that find no source are admitted again when a feed ends.
func (p *Planner) startFeeds() {
	fed := map[*worker]int{}
	for _, w := range p.workers.all {
		if w.feed != nil {
			fed[w.feed.source]++
		}
	}
	for _, a := range p.admissions {
		if source := p.sourceFor(fed); source != nil && p.workers.has(a.worker) && a.worker.isSpare() {
			p.startFeed(a, source)
			fed[source]++
		}
	}
	p.admissions = nil
}

func (p *Planner) startFeed(a admission, source *worker) {
	w, load := a.worker, protocol.Load{Step: p.run.step, Copy: p.newCopy(), From: source.peerAddress}
	expected := p.transferTime(p.stateBytes, source, w) + p.timeout()
	p.makeMember(w)
	w.feed = &feed{
		id: load.Copy, source: source, deadline: p.now + minPatience + patienceFactor*expected,
		relayed: w.joining.failedCopies > 0 || w.isIsolated() || source.isIsolated(),
	}
	if w.feed.relayed {
		load.From = ""
		p.do(Relay{Copy: load.Copy})
	}
	p.send(source, p.run.committed, protocol.Feed{Copy: load.Copy, Relay: w.feed.relayed})
	p.send(w, p.run.committed, load)
	if a.held {
		w.keepsUp, w.joining.waitedFor = true, true
		p.hold.workers, p.hold.deadline = append(p.hold.workers, w), p.now+max(stallTime, p.timeout())
	}
}

// isNearlyCaughtUp is asked at a commit, before that counts.
func (p *Planner) isNearlyCaughtUp(w *worker) bool {
	return !w.loading && time.Duration(p.run.committed-w.applied)*p.pace.median <= caughtUp
}

// dropIfHopeless lets go of a follower that has fallen too far behind.
// One that can catch up misses fewer bytes during its copy than the state has.
func (p *Planner) dropIfHopeless(w *worker, totalBytes int) {
	if f := w.feed; len(f.backlog) > minLagRounds && (f.bytes > max(maxLagBytes, p.stateBytes)+totalBytes || p.now > f.deadline) {
		w.joining.fellBehind = true
		p.putAside(w, reason{badCopies, "it did not catch up with the run while it was joining"})
	}
}

func (f *feed) queue(bytes int) {
	bytes = max(bytes, minTotalBytes)
	f.backlog, f.bytes = append(f.backlog, bytes), f.bytes+bytes
}

// noteFed follows a joiner's report on its Load or on a total.
func (p *Planner) noteFed(w *worker, total bool) {
	if f := w.feed; f != nil && total && len(f.backlog) > 0 {
		f.backlog, f.bytes = f.backlog[1:], f.bytes-f.backlog[0]
	}
	if f := w.feed; f != nil && f.ended && !w.loading && len(f.backlog) == 0 {
		w.feed, w.joining.failedCopies, w.joining.fellBehind, p.admissionDue = nil, 0, false, true
	}
}

// endFeed makes a follower a member like any other, from the next total on.
func (p *Planner) endFeed(w *worker) {
	if w.follows() {
		w.feed.ended, p.screeningDue = true, true
		p.send(w.feed.source, p.run.committed, protocol.EndFeed{Copy: w.feed.id})
		p.noteFed(w, false)
	}
}

func (p *Planner) abandonFeed(w *worker) {
	f := w.feed
	if w.feed = nil; f == nil {
		return
	}
	if p.workers.has(f.source) && f.source.isMember() {
		p.send(f.source, p.run.committed, protocol.EndFeed{Copy: f.id, Abandon: true})
	}
	if p.admissionDue = true; f.relayed {
		p.do(DropCopy{Copy: f.id})
	}
}

// feedFailed tries again at once, by way of the coordinator. If that fails too, the joiner waits.
func (p *Planner) feedFailed(w *worker, cause string) {
	if w.joining.failedCopies++; w.joining.failedCopies > 1 {
		p.putAside(w, reason{badCopies, "its copy of the state failed: " + cause})
	} else {
		p.demote(w, reason{})
	}
}
