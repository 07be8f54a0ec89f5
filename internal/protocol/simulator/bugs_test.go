package simulator_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/protocol/simulator"
)

// bug tampers with what goes into a planner, or with what comes out.
type bug struct {
	simulator.Planner
	event   func(planner.Event) planner.Event
	actions func([]planner.Action) []planner.Action
}

func (b bug) Handle(now time.Duration, event planner.Event) []planner.Action {
	if b.event != nil {
		event = b.event(event)
	}
	actions := b.Planner.Handle(now, event)
	if b.actions != nil {
		return b.actions(actions)
	}
	return actions
}

func onEvent[E planner.Event](change func(E) planner.Event) bug {
	return bug{event: func(event planner.Event) planner.Event {
		if e, ok := event.(E); ok {
			return change(e)
		}
		return event
	}}
}

func onAction[A planner.Action](change func(A) []planner.Action) bug {
	return bug{actions: func(actions []planner.Action) (changed []planner.Action) {
		for _, action := range actions {
			if a, ok := action.(A); ok {
				changed = append(changed, change(a)...)
			} else {
				changed = append(changed, action)
			}
		}
		return changed
	}}
}

func omit[A planner.Action]() bug { return onAction(func(A) []planner.Action { return nil }) }

func repeat[A planner.Action]() bug {
	return onAction(func(a A) []planner.Action { return slices.Repeat([]planner.Action{a}, 2) })
}

func TestPlantedBugsAreCaught(t *testing.T) {
	for name, test := range map[string]struct {
		bug  bug
		want string
	}{
		"partials are dropped":         {omit[planner.KeepPartial](), "does not cover"},
		"outputs are dropped":          {omit[planner.KeepOutput](), "not held at its commit"},
		"nothing is recorded":          {omit[planner.Record](), "summaries are lost"},
		"records are doubled":          {repeat[planner.Record](), "counted twice"},
		"totals go out twice":          {repeat[planner.Deliver](), "computed from the wrong state"},
		"uploads are not kept":         {omit[planner.KeepState](), "a checkpoint has the wrong state"},
		"deaths go unheard":            {onEvent(func(planner.Lost) planner.Event { return planner.Tick{} }), "still gets orders"},
		"the disk goes unheard":        {onEvent(func(planner.Saved) planner.Event { return planner.Tick{} }), "does not end"},
		"direct summaries are doubled": {repeat[planner.KeepSummaries](), "replica 0 2 times"},
		"relays are not sent":          {omit[planner.Relay](), "does not end"},
		"shares pass for the total": {onEvent(func(e planner.Computed) planner.Event {
			return planner.Exchanged{Source: e.Source}
		}), "a direct commit"},
		"large totals seem small": {onEvent(func(e planner.Exchanged) planner.Event {
			e.Bytes = 0
			return e
		}), "does not go direct"},
		"replaced partials stay": {onAction(func(planner.KeepPartial) []planner.Action {
			return []planner.Action{planner.KeepPartial{}}
		}), "covers some replicas twice"},
		"the size of totals is ignored": {onEvent(func(e planner.Partial) planner.Event {
			e.Bytes = 0
			return e
		}), "is unbounded"},
		"audits compare nothing": {onEvent(func(e planner.Audited) planner.Event {
			e.Digest = nil
			return e
		}), "does not find the impure program"},
		"the wrong replica is blamed": {onAction(func(a planner.End) []planner.Action {
			a.Reason = strings.Replace(a.Reason, "replica 1 was", "replica 0 was", 1)
			return []planner.Action{a}
		}), "a healthy replica was blamed"},
		"late work evicts": {onAction(func(a planner.Assign) []planner.Action {
			if strings.Contains(a.Reason, "late") {
				return []planner.Action{planner.Refuse{Worker: a.Worker}}
			}
			return []planner.Action{a}
		}), "was evicted"},
	} {
		t.Run(name, func(t *testing.T) {
			options := simulator.Options{Wrap: func(p simulator.Planner) simulator.Planner {
				test.bug.Planner = p
				return test.bug
			}}
			for seed := range uint64(defaultSeeds) {
				if _, err := simulator.Run(seed+1, options); err != nil && strings.Contains(err.Error(), test.want) {
					return
				}
			}
			t.Fatalf("no seed failed with %q", test.want)
		})
	}
}
