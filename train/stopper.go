package train

import (
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
)

// A stopper keeps the weights and buffers of the epoch with the lowest validation loss, and says when to give up on a lower one.
// On a text, an epoch here is the steps from one planned validation to the next.
type stopper struct {
	patience     int
	latest, best map[string]tensor.Tensor
	metrics      *metrics // of best
	progress     [3]float64
}

// The entries of a stopper's progress.
const (
	epochsSeen = iota
	epochsSinceBest
	lowestLoss
)

// newStopper changes state so that the weights' plain names, which are the
// run's result, hold the best ones. Those in training move under "latest/".
func newStopper(patience int, weights map[string]tensor.Tensor, best *metrics, state replica.Tensors) (s *stopper, err error) {
	s = &stopper{patience: patience, latest: weights, metrics: best, best: map[string]tensor.Tensor{}}
	for name, weight := range weights {
		if s.best[name], err = tensor.Zeros(tensor.Float32, weight.Dims()...); err != nil {
			return nil, err
		}
		state[name], state["latest/"+name] = s.best[name], weight
	}
	if state["best/metrics"], err = tensor.FromSlice(s.metrics.values); err != nil {
		return nil, err
	}
	if state["best/progress"], err = tensor.FromSlice(s.progress[:]); err != nil {
		return nil, err
	}
	s.metrics.forget()
	return s, s.keep(s.metrics)
}

// observe takes a validation of the latest weights. One within an epoch happens
// only because the run ends there, so it must leave no trace in a run that is
// made longer: it stands in until a first epoch has ended, and no more.
func (s *stopper) observe(loss float64, m *metrics, endOfEpoch bool) error {
	better := s.progress[epochsSeen] == 0
	if endOfEpoch {
		s.progress[epochsSeen]++
		s.progress[epochsSinceBest]++
		if better = better || loss < s.progress[lowestLoss]; better {
			s.progress[epochsSinceBest], s.progress[lowestLoss] = 0, loss
		}
	}
	if !better {
		return nil
	}
	return s.keep(m)
}

func (s *stopper) keep(m *metrics) error {
	copy(s.metrics.values, m.values)
	for name, weight := range s.latest {
		if err := tensor.Copy(s.best[name], weight); err != nil {
			return err
		}
	}
	return nil
}

func (s *stopper) exhausted() bool { return s.progress[epochsSinceBest] >= float64(s.patience) }
