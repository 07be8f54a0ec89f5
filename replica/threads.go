package replica

import "github.com/lockstep/lockstep/tensor"

// threads is a worker's engines. They outlive its programs.
type threads struct {
	all    *tensor.Engine
	shares map[int][]*tensor.Engine // for lanes, by how many divide the threads
	frozen []tensor.Tensor
}

func newThreads(count int) (*threads, error) {
	engine, err := tensor.NewEngine(count)
	return &threads{all: engine, shares: map[int][]*tensor.Engine{}}, err
}

// divide returns engines that have an equal share of the threads each.
func (t *threads) divide(parts int) ([]*tensor.Engine, error) {
	for len(t.shares[parts]) < parts {
		engine, err := tensor.NewEngine(t.all.Threads() / parts)
		if err != nil {
			return nil, err
		}
		engine.Freeze(t.frozen...)
		t.shares[parts] = append(t.shares[parts], engine)
	}
	return t.shares[parts], nil
}

// freeze replaces what all the engines take to be unchanging.
func (t *threads) freeze(state []tensor.Tensor) {
	t.frozen = state
	t.each(func(e *tensor.Engine) {
		e.Thaw()
		e.Freeze(state...)
	})
}

func (t *threads) close() { t.each((*tensor.Engine).Close) }

func (t *threads) each(do func(*tensor.Engine)) {
	do(t.all)
	for _, engines := range t.shares {
		for _, e := range engines {
			do(e)
		}
	}
}
