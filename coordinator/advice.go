package coordinator

import (
	"cmp"
	"fmt"

	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/protocol/units"
	"github.com/lockstep/lockstep/internal/runoptions"
)

func (l *loop) advise(advice string) error {
	return l.coordinator.announceAndStore(Event{Kind: Advice, Step: l.step.number - 1, Reason: advice})
}

func adviceOnExchange(a planner.AdviseOnExchange, options runoptions.Options) string {
	finding := "a step spends"
	if a.Spares > 0 {
		finding = "a worker is left out, because with it a step would spend"
	}
	return fmt.Sprintf("%s %s exchanging %s, and only %s computing; %s would help", finding, units.Time(a.Exchange), units.Size(a.Bytes),
		units.Time(a.Computing), cmp.Or(options.ExchangeRemedy, "more computing in each step, smaller sums or faster links"))
}

func adviceOnReplicas(a planner.AdviseOnReplicas, options runoptions.Options) string {
	remedy := fmt.Sprintf("%d replicas", a.Replicas)
	if options.ReplicasKey != "" {
		remedy = fmt.Sprintf("%s = %d", options.ReplicasKey, a.Replicas)
	}
	return fmt.Sprintf("%d workers wait for %.0f%% of their time, because the job has too few replicas to divide evenly; "+
		"a new run with %s would keep them busy, but that changes the result's bits", a.Workers, 100*a.Idle, remedy)
}
