package planner

import "time"

// drag is what a worker's replicas lose to the encrypting, copying and adding that go on beside them.
// Without it, a lone worker would look as slow as one that exchanges.
type drag struct {
	part     float64   // of a replica's time
	division *division // under which it was found
}

// settleDrag follows a window in which a replica's time went from before to the worker's present speed.
// Only a change that comes with a new division is put down to the exchange. Any later one is the machine's own.
func (p *Planner) settleDrag(w *worker, before, exchange time.Duration) {
	d, now := &w.drag, max(w.speed.replica, 1)
	if d.division != p.standing && before > 0 {
		d.part = 1 - float64((1-d.part)*before.Seconds())/now.Seconds()
	}
	computing := now.Seconds() * float64(w.speed.share)
	d.part, d.division = max(min(d.part, exchange.Seconds()/computing), 0), p.standing
}

// exchangeTime is how long a total takes on the slowest link among workers. No drag lasts longer.
func (p *Planner) exchangeTime(workers []*worker) (longest time.Duration) {
	if len(workers) == 1 {
		return 0
	}
	for _, w := range workers {
		longest = max(longest, p.job().BurdensOf(p.costOf(w)).Transfer)
	}
	return longest
}
