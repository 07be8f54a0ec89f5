package replica

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/lockstep/lockstep/internal/checkpointfile"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/internal/worker"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/summary"
)

// Hashing the state takes microseconds for each stateBytesPerRound of it. So a small
// state is checked in every round, and a larger one less often, up to maxRoundsPerCheck.
const (
	stateBytesPerRound = 32 << 10
	maxRoundsPerCheck  = 128
)

// stateCheckDue is true in the first round after the state was built or loaded, and then at even gaps.
func (r *runner) stateCheckDue() bool {
	return r.checksState && r.roundsHeld%min(1+r.stateBytes/stateBytesPerRound, maxRoundsPerCheck) == 0
}

// computeAndCheckState fails if computing the node changes the state. Comparing
// workers would miss that, as those that have computed equally many replicas may agree.
func (r *runner) computeAndCheckState(node tree.Range, hooks worker.ComputeHooks, spent *effort) (wire.Payload, error) {
	before := r.digestState()
	partial, err := r.computeAndTime(node, hooks, spent)
	if name, changed := before.FirstDifference(r.digestState()); err == nil && changed {
		err = fmt.Errorf("step %d: the audit found that Compute changed %q in State, for %v; only Apply may change State", r.step, name, node)
	}
	return partial, err
}

func (r *runner) digestState() protocol.Digest {
	digest := make(protocol.Digest, len(r.names))
	for i, name := range r.names {
		digest[i] = checkpointfile.Hash(name, r.state[i])
	}
	return digest
}

// Audit computes one replica, and hashes all that it returns.
func (r *runner) Audit(replica int) (protocol.Audited, error) {
	var outputs wire.Payload
	var spent effort
	compute := r.computeAndCheckState
	if !r.checksState { // a job without the audit only times a worker in this way
		compute = r.computeAndTime
	}
	partial, err := compute(tree.Leaf(replica), worker.ComputeHooks{Output: func(_ int, o wire.Payload) { outputs = o }}, &spent)
	if err = cmp.Or(err, r.CheckFinite(tree.Leaf(replica), partial)); err != nil {
		return protocol.Audited{}, err
	}
	defer partial.Lease.Release()
	defer outputs.Lease.Release()
	var digest protocol.Digest
	for name, t := range outputs.Tensors {
		digest = append(digest, checkpointfile.Hash(fmt.Sprintf("Output %q", name), t))
	}
	for key, t := range partial.Tensors {
		digest = append(digest, checkpointfile.Hash(reduce.Describe(key), t))
	}
	summaries, err := hashSummaries(partial.Summaries)
	digest = append(digest, protocol.Hash{Name: "its summaries", Sum: summaries})
	slices.SortFunc(digest, func(a, b protocol.Hash) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Sum, b.Sum)) })
	return protocol.Audited{Step: r.step, Digest: digest, Took: spent.time, Bytes: partial.Bytes(), Interleave: r.mostInterleaved()}, err
}

// hashSummaries leaves out timings, which are outside the promise, and does not depend on the records' order.
func hashSummaries(records []summary.Record) (sum uint64, err error) {
	var encoded []byte
	for _, record := range records {
		if !protocol.IsReproducible(record.Tag) {
			continue
		}
		if encoded, err = record.AppendBinary(encoded[:0]); err != nil {
			return 0, err
		}
		sum += xxhash.Sum64(encoded)
	}
	return sum, nil
}
