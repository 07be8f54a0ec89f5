package planner

import (
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/protocol/cost"
)

const (
	// Advice is for a division that has stood for settledWindows, and for more than minWaste in a round.
	settledWindows = 2
	minWaste       = 5 * time.Millisecond
	// No key of the job mends an exchange that takes over hopelessExchange times as long as the computing.
	hopelessExchange = 16
	// More replicas are advised where the workers wait over muchIdle of their time, to bring that under littleIdle.
	muchIdle, littleIdle = 0.2, 0.1
	maxReplicasPerWorker = 16
)

// advised is what the user has been told.
type advised struct{ exchange, replicas bool }

func (p *Planner) advise(team []*worker, computing, round time.Duration) {
	if p.window.unchanged < settledWindows || p.config.InProcess {
		return
	}
	exchange := round - computing
	if len(team) > 1 && exchange > max(computing, minWaste) && slices.ContainsFunc(team, (*worker).isRemote) && !p.advised.exchange {
		p.advised.exchange = true
		p.do(AdviseOnExchange{Exchange: exchange, Computing: computing, Bytes: p.window.bytes})
	}
	if !p.advised.replicas && exchange < computing {
		p.adviseOnReplicas(team, computing)
	}
}

// adviseOnSpare is told how a round would go with a worker that the exchange keeps out.
func (p *Planner) adviseOnSpare(plan cost.Plan) {
	exchange := plan.Time - plan.Computing
	if exchange > max(plan.Computing, minWaste) && exchange < hopelessExchange*plan.Computing && !p.advised.exchange {
		p.advised.exchange = true
		p.do(AdviseOnExchange{Exchange: exchange, Computing: plan.Computing, Bytes: p.window.bytes, Spares: 1})
	}
}

func (p *Planner) adviseOnReplicas(team []*worker, computing time.Duration) {
	waiting := p.workers.where(func(w *worker) bool { return w.isSpare() && w.asSpare.reason.cause == noRoom })
	if len(team)+len(waiting) == 1 || len(team) < p.workers.count((*worker).isMember) {
		return
	}
	costs := p.costs(slices.Concat(team, waiting))
	idle := cost.Idle(costs, p.config.Replicas)
	if idle < muchIdle || idle*float64(computing) < float64(minWaste) {
		return
	}
	for each := p.config.Replicas/len(costs) + 1; each <= maxReplicasPerWorker; each++ {
		if cost.Idle(costs, each*len(costs)) < littleIdle {
			p.advised.replicas = true
			p.do(AdviseOnReplicas{Workers: len(costs), Idle: idle, Replicas: each * len(costs)})
			return
		}
	}
}
