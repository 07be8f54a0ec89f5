package simulator_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/protocol/simulator"
	"github.com/lockstep/lockstep/internal/protocol/succession"
	"github.com/lockstep/lockstep/internal/protocol/workerstate"
)

// replace swaps each item of one type for what change makes of it.
func replace[T, Item any](items []Item, change func(T) []Item) (changed []Item) {
	for _, item := range items {
		if match, ok := any(item).(T); ok {
			changed = append(changed, change(match)...)
		} else {
			changed = append(changed, item)
		}
	}
	return changed
}

// buggyPlanner tampers with what goes into a planner, or with what comes out.
type buggyPlanner struct {
	simulator.Planner
	handle func(p simulator.Planner, now time.Duration, event planner.Event) []planner.Action
}

func (b buggyPlanner) Handle(now time.Duration, event planner.Event) []planner.Action {
	return b.handle(b.Planner, now, event)
}

func inPlanner(handle func(simulator.Planner, time.Duration, planner.Event) []planner.Action) simulator.Options {
	return simulator.Options{WrapPlanner: func(p simulator.Planner) simulator.Planner { return buggyPlanner{p, handle} }}
}

func onEvent[E planner.Event](change func(E) planner.Event) simulator.Options {
	return inPlanner(func(p simulator.Planner, now time.Duration, event planner.Event) []planner.Action {
		if e, ok := event.(E); ok {
			event = change(e)
		}
		return p.Handle(now, event)
	})
}

func onReport[B protocol.Body](change func(B, *protocol.Message)) simulator.Options {
	return onEvent(func(report planner.Report) planner.Event {
		if body, ok := report.Message.Body.(B); ok {
			change(body, &report.Message)
		}
		return report
	})
}

func onAction[A planner.Action](change func(A) []planner.Action) simulator.Options {
	return inPlanner(func(p simulator.Planner, now time.Duration, event planner.Event) []planner.Action {
		return replace(p.Handle(now, event), change)
	})
}

func edit[A planner.Action](change func(*A)) simulator.Options {
	return onAction(func(a A) []planner.Action {
		change(&a)
		return []planner.Action{a}
	})
}

// buggyWorker tampers with what comes out of a worker's state machine.
type buggyWorker func(workerstate.Event) []workerstate.Action

func (b buggyWorker) Handle(event workerstate.Event) []workerstate.Action { return b(event) }

func inWorker[A workerstate.Action](change func(A) []workerstate.Action) simulator.Options {
	return simulator.Options{WrapWorker: func(m simulator.StateMachine) simulator.StateMachine {
		return buggyWorker(func(event workerstate.Event) []workerstate.Action { return replace(m.Handle(event), change) })
	}}
}

func workerOmitsReport[B protocol.Body]() simulator.Options {
	return inWorker(func(a workerstate.Send) []workerstate.Action {
		if _, omitted := a.Message.Body.(B); omitted {
			return nil
		}
		return []workerstate.Action{a}
	})
}

// buggySuccession tampers with what goes into a succession.
type buggySuccession struct {
	simulator.Succession
	change func(*succession.Progress, succession.Event) succession.Event
}

func (b buggySuccession) Handle(now time.Duration, progress succession.Progress, event succession.Event) []succession.Action {
	event = b.change(&progress, event)
	return b.Succession.Handle(now, progress, event)
}

func inSuccession[E succession.Event](change func(*succession.Progress, *E)) simulator.Options {
	return simulator.Options{WrapSuccession: func(s simulator.Succession) simulator.Succession {
		return buggySuccession{s, func(progress *succession.Progress, event succession.Event) succession.Event {
			if e, ok := event.(E); ok {
				change(progress, &e)
				return e
			}
			return event
		}}
	}}
}

type weightless struct{ protocol.Payload }

func (weightless) Bytes() int { return 0 }

func TestPlantedBugsAreCaught(t *testing.T) {
	for name, test := range map[string]struct {
		bug  simulator.Options
		want string
	}{
		"partials are dropped": {edit(func(a *planner.Commit) { a.Reports = a.Reports[1:] }), "0 times"},
		"partials are doubled": {edit(func(a *planner.Commit) {
			if !a.AllReduced {
				a.Reports = slices.Repeat(a.Reports, 2)
			}
		}), "covers replica 0 2 times"},
		"an all-reduce's summaries are doubled": {edit(func(a *planner.Commit) {
			if a.AllReduced {
				a.Reports = slices.Repeat(a.Reports, 2)
			}
		}), "covers replica 0 2 times"},
		"outputs are dropped":     {edit(func(a *planner.Record) { a.Outputs = nil }), "missing from its record"},
		"nothing is recorded":     {onAction(func(planner.Record) []planner.Action { return nil }), "summaries are lost"},
		"records are doubled":     {onAction(func(a planner.Record) []planner.Action { return []planner.Action{a, a} }), "counted twice"},
		"totals go out twice":     {edit(func(a *planner.Commit) { a.Members = slices.Repeat(a.Members, 2) }), "computed from the wrong state"},
		"uploads are not awaited": {onAction(func(a planner.ExpectUpload) []planner.Action { return []planner.Action{a, planner.Save{}} }), "the wrong state is saved"},
		"followers miss totals":   {edit(func(a *planner.Commit) { a.Followers = nil }), "was evicted"},
		"deaths go unheard":       {onEvent(func(planner.Lost) planner.Event { return planner.Tick{} }), "still gets orders"},
		"the disk goes unheard":   {onEvent(func(planner.Saved) planner.Event { return planner.Tick{} }), "does not end"},
		"fallbacks are not sent": {onAction(func(a planner.Send) []planner.Action {
			if a.Message.Body == (protocol.Fallback{}) {
				return nil
			}
			return []planner.Action{a}
		}), "does not end"},
		"computing passes for the total": {onReport(func(_ protocol.Computed, m *protocol.Message) { m.Body = protocol.Reduced{} }), "a commit covers"},
		"large totals seem small":        {onReport(func(_ protocol.Reduced, m *protocol.Message) { m.Body = protocol.Reduced{} }), "does not all-reduce"},
		"the size of totals is ignored": {inPlanner(func(p simulator.Planner, now time.Duration, event planner.Event) []planner.Action {
			if report, ok := event.(planner.Report); ok && report.Message.Payload != nil {
				if _, partial := report.Message.Body.(protocol.Partial); partial {
					report.Message.Payload = weightless{report.Message.Payload}
					event = report
				}
			}
			return replace(p.Handle(now, event), func(a planner.Commit) []planner.Action {
				for i, report := range a.Reports {
					if disguised, ok := report.Payload.(weightless); ok {
						a.Reports[i].Payload = disguised.Payload
					}
				}
				return []planner.Action{a}
			})
		}), "is unbounded"},
		"audits compare nothing": {onReport(func(a protocol.Audited, m *protocol.Message) {
			m.Body = protocol.Audited{Step: a.Step}
		}), "does not find the impure program"},
		"the wrong replica is blamed": {edit(func(a *planner.End) {
			a.Reason = strings.Replace(a.Reason, "replica 1 was", "replica 0 was", 1)
		}), "a healthy replica was blamed"},
		"late work evicts": {onAction(func(a planner.Reassigned) []planner.Action {
			if strings.Contains(a.Reason, "late") {
				return []planner.Action{planner.Refuse{Worker: 1}}
			}
			return []planner.Action{a}
		}), "was evicted"},
		"progress goes unheard": {onReport(func(_ protocol.Progress, m *protocol.Message) { m.Body = protocol.Alive{} }), "links that are only slow"},

		"the fence is open": {inSuccession(func(_ *succession.Progress, e *succession.Called) { e.Term = 0 }), "the fence is broken"},
		"leaders overlook one another": {inSuccession(func(p *succession.Progress, e *succession.Heard) {
			e.Standing.Leads = e.Standing.Leads && p.Workers == 0
		}), "both lead"},
		"any leader seems to have workers": {inSuccession(func(_ *succession.Progress, e *succession.Heard) {
			e.Standing.Workers, e.Standing.Step = 1, math.MaxInt64
		}), "is deposed by"},
		"journals are trimmed for the leader alone": {inSuccession(func(_ *succession.Progress, e *succession.Heard) {
			e.Standing.Stored = math.MaxInt64
		}), "steps are lost"},
		"a journal's gap goes unseen": {onEvent(func(e planner.Joined) planner.Event {
			if e.Held != nil {
				e.Held.Since = 0
			}
			return e
		}), "summaries are lost"},
		"a journal is not stored": {edit(func(a *planner.Resume) { a.Kept = a.Position.Step }), "summaries are lost"},

		"workers keep their progress to themselves": {workerOmitsReport[protocol.Progress](), "links that are only slow"},
		"workers do not report what they applied":   {workerOmitsReport[protocol.Applied](), "does not end"},
		"gathered shards are not stored":            {inWorker(func(workerstate.Store) []workerstate.Action { return nil }), "the total on"},
		"feeds get totals twice": {inWorker(func(a workerstate.Run) []workerstate.Action {
			return []workerstate.Action{workerstate.Run{Message: a.Message, Feeds: slices.Repeat(a.Feeds, 2)}}
		}), "was evicted"},
		"an owner leaves a term out": {inWorker(func(a workerstate.Add) []workerstate.Action {
			return []workerstate.Action{workerstate.Add{Terms: a.Terms[:1]}}
		}), "different sums"},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(defaultSeeds) {
				if _, err := simulator.Run(seed+1, test.bug); err != nil && strings.Contains(err.Error(), test.want) {
					return
				}
			}
			t.Fatalf("no seed failed with %q", test.want)
		})
	}
}
