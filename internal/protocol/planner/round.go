package planner

import (
	"maps"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
)

// round is the round that is being computed.
type round struct {
	number  int64
	started time.Duration
	longest time.Duration // the longest that a worker has taken over its first assignment
	bytes   int           // of the total, or of the largest partial so far

	division   *division          // the first assignment
	group      *division          // the same, while the round is an all-reduce
	selfCommit bool               // the group is one worker, which applies the total unasked
	reduced    []protocol.Message // from the workers of the group that hold the total
	stallsAt   time.Duration      // unless the all-reduce is seen to move again

	cover    tree.Cover // the nodes whose partials have arrived
	partials map[tree.Range]Report
	outputs  map[int]protocol.Message // by replica

	assigned   time.Duration // when work last went out
	reassigned bool          // work went out after the first division
	unassigned string        // why some replicas may have no host; empty if all have one
}

// startRound opens the round after the committed one, with nothing assigned.
func (p *Planner) startRound() {
	p.phase = computing
	p.round = round{
		number: p.run.committed + 1, started: p.now, assigned: p.now, unassigned: "the round starts",
		partials: map[tree.Range]Report{}, outputs: map[int]protocol.Message{},
	}
	p.workers.cancelAssignments()
}

func (p *Planner) output(w *worker, m protocol.Message, replica int) {
	if p.phase == computing && w.trusted && m.Stamp.Round == p.round.number && tree.IsNode(p.config.Replicas, tree.Leaf(replica)) {
		p.round.outputs[replica] = m
	}
}

// isComputing reports whether a message is about the round under way, and from a worker that has work in it.
func (p *Planner) isComputing(w *worker, m protocol.Message) bool {
	// A worker reports on one round before it computes the next, so the last test only stops a worker that lies.
	return p.phase == computing && len(w.nodes) > 0 && m.Stamp.Round == p.round.number && w.applied == p.run.committed
}

// partial keeps a node in place of its descendants, so a late or doubled partial is harmless.
func (p *Planner) partial(w *worker, m protocol.Message, node tree.Range) {
	r, i := &p.round, slices.Index(w.nodes, node)
	if !p.isComputing(w, m) || r.group != nil || i < 0 {
		return
	}
	w.nodes = slices.Concat(w.nodes[:i], w.nodes[i+1:]) // actions share the old slice
	if len(w.nodes) == 0 && !r.reassigned {
		r.longest = p.now - r.started
	}
	if replaced, added := r.cover.Add(node); added {
		for _, descendant := range replaced {
			delete(r.partials, descendant)
		}
		r.partials[node], r.bytes = Report{Worker: w.id, Message: m}, max(r.bytes, m.Payload.Bytes())
	}
	p.noteCompletion(node)
	p.commitIfComplete()
}

func (p *Planner) computed(w *worker, m protocol.Message) {
	if p.isComputing(w, m) && p.round.group != nil && w.stage < stageComputed {
		w.stage, p.round.longest = stageComputed, max(p.now-p.round.started, 1)
	}
}

func (p *Planner) reduced(w *worker, m protocol.Message, bytes int) {
	if r := &p.round; p.isComputing(w, m) && r.group != nil && w.stage < stageReduced {
		w.stage, r.longest, r.bytes = stageReduced, max(p.now-r.started, 1), bytes
		r.reduced = append(r.reduced, m)
		p.commitIfComplete()
	}
}

// commitIfComplete also waits for the record of the round before, which a joiner that has just passed its audit can outrun.
func (p *Planner) commitIfComplete() {
	r := &p.round
	complete := r.cover.Len() == p.config.Replicas || r.group != nil && len(r.reduced) == len(r.group.hosts)
	if p.phase == computing && complete && p.run.recorded == p.run.committed {
		p.commit()
	}
}

// commit makes the total final, and starts the next round unless a copy of the state is wanted first.
func (p *Planner) commit() {
	r := p.round
	commit := Commit{Stamp: p.stamp(r.number), AllReduced: r.group != nil}
	commit.Reports, commit.Hosts = r.results()
	for _, w := range p.workers.all {
		onTime := !w.loading && w.applied == p.run.committed && (len(w.nodes) == 0 || w.isBackup || commit.AllReduced)
		w.keepsUp = onTime || w.follows() && len(w.nodes) == 0 && p.isNearlyCaughtUp(w)
	}
	p.workers.cancelAssignments()
	p.dropLaggards(r.bytes)
	p.review(r)
	for _, w := range p.workers.where((*worker).isMember) {
		if w.sent = r.number; w.follows() {
			commit.Followers = append(commit.Followers, w.id)
			w.feed.queue(r.bytes)
		} else if !r.selfCommit || w != r.group.hosts[0] {
			commit.Members = append(commit.Members, w.id)
		}
	}
	p.do(commit)

	p.run.committed, p.outputs, p.resumption.absent = r.number, nil, 0
	for _, replica := range slices.Sorted(maps.Keys(r.outputs)) {
		p.outputs = append(p.outputs, r.outputs[replica])
	}
	p.pace.observe(r.longest)
	p.allReduces.observe(r.bytes, commit.AllReduced)
	p.blame.clearThrough(r.number)
	p.admitSpares()
	if p.startRound(); p.interrupted || p.checkpointDue() || len(p.admissions) > 0 {
		p.phase = applying
	}
}

// startCopies has snapshots taken between two steps. The next step does not wait for their copies.
func (p *Planner) startCopies() {
	if p.checkpointDue() {
		if p.startUpload(); p.config.AwaitUploads {
			p.hold.upload, p.hold.deadline = p.checkpoints.upload, p.now+minPatience
		}
	}
	p.startFeeds()
}

// results returns the reports that make up a complete round, and who computed which nodes.
func (r *round) results() (reports []protocol.Message, hosts map[WorkerID][]tree.Range) {
	hosts = map[WorkerID][]tree.Range{}
	if r.group != nil {
		for _, w := range r.group.hosts {
			hosts[w.id] = w.nodes
		}
		return r.reduced, hosts
	}
	for _, node := range r.cover.Nodes() {
		partial := r.partials[node]
		reports, hosts[partial.Worker] = append(reports, partial.Message), append(hosts[partial.Worker], node)
	}
	return reports, hosts
}

// applied records the committed round on its first report from a worker whose results count.
func (p *Planner) applied(w *worker, m protocol.Message, report protocol.Applied) {
	if w.loading || m.Stamp.Round != w.applied+1 || m.Stamp.Round > w.sent {
		return
	}
	w.applied++
	w.speed.observe(report)
	w.noteCatchingUp()
	p.noteFed(w, true)
	if w.applied <= p.run.recorded || !w.isSource() {
		return
	}
	p.do(Record{Applied: m, Outputs: p.outputs})
	p.run.recorded, p.outputs = w.applied, nil
	if report.EndsStep {
		p.run.step, p.run.last = report.Step, report.Last
	}
	switch p.run.midStep = !report.EndsStep; {
	case p.run.last || p.phase == applying && report.EndsStep && p.interrupted:
		p.close()
	case p.phase == applying && report.EndsStep:
		p.startCopies()
		p.startRound()
	case p.phase == applying:
		p.startRound()
	default:
		p.commitIfComplete()
	}
}
