package planner

import (
	"fmt"
	"slices"
	"time"
)

// auditEvery is the number of turns between audits. One costs each of two
// workers a replica, so under 1% even where a worker hosts only one.
const auditEvery = 128

const auditHint = "the program depends on more than its state, seed, step and replica, or a binary or CPU differs"

// Digest is the hashes of named things, such as tensors, sorted by name.
type Digest []Hash

// Hash is one entry of a Digest.
type Hash struct {
	Name string
	Sum  uint64
}

func (d Digest) firstDifference(other Digest) (name string, differ bool) {
	for i := range max(len(d), len(other)) {
		switch {
		case i == len(d):
			return other[i].Name, true
		case i == len(other):
			return d[i].Name, true
		case d[i] != other[i]:
			return min(d[i].Name, other[i].Name), true
		}
	}
	return "", false
}

type witness struct {
	*worker
	digest Digest
}

type audit struct {
	considered Stamp // the last turn in which one could have started
	due        int64 // the turn of the next regular one
	count      int   // of regular ones, to rotate replicas and workers
	current    *trial
}

// trial is one replica being computed more than once. Steps do not wait for
// it, but a checkpoint does: a worker answers it before any later RequestState.
type trial struct {
	turn      int64
	replica   int
	started   time.Duration
	awaited   []*worker // a lone worker stands here twice
	witnesses []witness // digests that came before the reference
	reference *witness  // the first digest from a trusted worker
}

// startAudit has a turn's newcomers, and now and then two other workers, compute one more replica.
func (p *Planner) startAudit() {
	a, turn := &p.audit, p.committed+1
	if !p.config.Audit || a.considered == p.stamp(turn) || p.phase != computing || p.assignsSingly() {
		return
	}
	a.considered = p.stamp(turn)
	if a.current != nil && slices.ContainsFunc(a.current.awaited, p.isPresent) && p.now-a.current.started < p.patience() {
		return
	}
	auditors := p.where(func(w *worker) bool { return w.isPrompt() && !w.audited })
	if len(auditors) == 0 && turn < a.due {
		return
	}
	hosts := p.where((*worker).canHost)
	if len(hosts) == 0 {
		return
	}
	replica := 0 // the one that always has rows, and the summaries
	sources := 1
	switch {
	case len(auditors) == 0:
		a.count++
		a.due, replica = turn+auditEvery, a.count%p.config.Replicas
	case a.due == 0:
		a.due = turn + auditEvery
	case turn >= a.due: // or joiners that keep coming would take the blame for an impure program for ever
		a.due, sources = turn+auditEvery, 2
	}
	for i := a.count; len(auditors) < 2 || countSources(auditors) < sources; i++ {
		if host := hosts[i%len(hosts)]; len(hosts) == 1 || !slices.Contains(auditors, host) {
			auditors = append(auditors, host)
		}
	}
	a.current = &trial{turn: turn, replica: replica, started: p.now, awaited: auditors}
	for _, w := range auditors {
		p.do(Audit{Worker: w.id, Stamp: p.stamp(turn), Replica: replica})
	}
}

func countSources(workers []*worker) (n int) {
	for _, w := range workers {
		if w.isSource() {
			n++
		}
	}
	return n
}

func (p *Planner) audited(w *worker, e Audited) {
	t := p.audit.current
	if t == nil || e.Turn != t.turn || !slices.Contains(t.awaited, w) {
		return
	}
	i := slices.Index(t.awaited, w)
	t.awaited = slices.Delete(t.awaited, i, i+1)
	if t.reference == nil && w.trusted {
		t.reference = &witness{w, e.Digest}
	} else {
		t.witnesses = append(t.witnesses, witness{w, e.Digest})
	}
	if t.reference == nil {
		return
	}
	for _, other := range t.witnesses {
		name, differ := t.reference.digest.firstDifference(other.digest)
		if !differ {
			t.reference.audited, other.audited, other.trusted = true, true, true
			continue
		}
		where := fmt.Sprintf("on %s and on %s", t.reference.name, other.name)
		if other.worker == t.reference.worker {
			where = fmt.Sprintf("when %s computed it twice", other.name)
		}
		p.reject(other.worker, fmt.Sprintf("step %d: the audit found that replica %d gave different bits in %s %s; %s",
			e.Step, t.replica, name, where, auditHint))
	}
	t.witnesses = nil
}
