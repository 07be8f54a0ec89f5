package replica

import (
	"fmt"

	"github.com/cespare/xxhash/v2"
	"github.com/lockstep/lockstep/internal/protocol/tree"
)

// Hashing the state takes microseconds for each stateBytesPerRound of it. So a small
// state is checked in every round, and a larger one less often, up to maxRoundsPerCheck.
const (
	stateBytesPerRound = 32 << 10
	maxRoundsPerCheck  = 128
)

// stateCheckDue is true in the first round after the state was built or loaded, and then at even gaps.
func (r *runner) stateCheckDue() bool {
	return r.audits && r.roundsHeld%min(1+r.stateBytes/stateBytesPerRound, maxRoundsPerCheck) == 0
}

// checkedSubtree fails if computing the node changes the state. Comparing workers would miss that,
// as those that have computed equally many replicas may agree.
func (r *runner) checkedSubtree(node tree.Range, e errand) (result, error) {
	before := make([]uint64, len(r.state))
	for i, t := range r.state {
		before[i] = xxhash.Sum64(t.Bytes())
	}
	res, err := r.main.subtree(node, e)
	if err != nil {
		return result{}, err
	}
	for i, t := range r.state {
		if xxhash.Sum64(t.Bytes()) != before[i] {
			res.Lease.Release()
			return result{}, fmt.Errorf("step %d: the audit found that Compute changed %q in State, for %v; only Apply may change State", r.step, r.names[i], node)
		}
	}
	return res, nil
}
