package simulator

import "time"

const (
	extraRounds  = 2
	longStepTime = 10 * time.Minute
)

// state stands for a program's tensors. Its bits depend on every total that it has applied.
type state struct {
	step  int64 // the last that is over
	round int   // of the next step
	bits  uint64
}

// program is the model of a user's code. A step of 0 means none.
type program struct {
	replicas        int
	steps           int64
	extraRoundEvery int64
	summaryEvery    int64
	replicaTime     time.Duration
	applyTime       time.Duration
	longStep        int64

	killerStep int64 // in which killer takes its host down
	killer     int
	impureFrom int64 // the step from which results depend on the clock
}

func mix(a, b uint64) uint64 {
	x := (a ^ (b+1)*0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9
	return x ^ x>>29
}

func (p *program) isOver(s state) bool { return s.step >= p.steps }

func (p *program) isImpure(s state) bool { return p.impureFrom > 0 && s.step+1 >= p.impureFrom }

func (p *program) kills(s state, replica int) bool {
	return s.step+1 == p.killerStep && replica == p.killer
}

func (p *program) duration(s state) time.Duration {
	if s.step+1 == p.longStep {
		return longStepTime
	}
	return p.replicaTime
}

func (p *program) compute(s state, replica int, clock time.Duration) uint64 {
	if p.isImpure(s) {
		s.bits = mix(s.bits, uint64(clock)) //nolint:gosec // any bits serve
	}
	return mix(s.bits, uint64(replica)) //nolint:gosec // any bits serve
}

func (p *program) rounds(step int64) int {
	if p.extraRoundEvery > 0 && step%p.extraRoundEvery == 0 {
		return 1 + extraRounds
	}
	return 1
}

func (p *program) apply(s state, total uint64) state {
	s.bits = mix(s.bits, total)
	if s.round++; s.round == p.rounds(s.step+1) {
		s.step, s.round = s.step+1, 0
	}
	return s
}

// calmTotal is what one worker, left in peace, computes from s.
func (p *program) calmTotal(s state) (total uint64) {
	for replica := range p.replicas {
		total += p.compute(s, replica, 0)
	}
	return total
}
