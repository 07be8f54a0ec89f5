package replica

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/compute/pool"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/internal/worker"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

// maxPausedBytesPerThread bounds the activations of the replicas that wait for their turn.
const maxPausedBytesPerThread = 128 << 20

func init() {
	worker.AllowPauses = func(context any) { context.(*Context).mayPause = true }
}

// A seat lets one more replica be under way on a lane. It shares the lane's threads and packed weights.
type seat struct {
	lane    *lane
	results *tensor.Engine // only holds the seat's memory for results, while that is not in use
}

// interleaving is what a lane needs to interleave replicas.
type interleaving struct {
	room  int // for paused replicas, going by the last one that allowed it
	seats []seat
	pause func() // of the replica on this lane, while it is one of several
}

// noteRoom follows a replica, while its results are still in the engine.
func (l *lane) noteRoom() {
	if l.context.mayPause && l.runner.program.Fork != nil {
		l.room = maxPausedBytesPerThread * l.engine.Threads() / max(pool.ResultBytes(l.engine), 1)
	}
}

// mostInterleaved is how many replicas this worker can have under way at once, on all its lanes.
func (r *runner) mostInterleaved() int {
	lanes := r.laneCount(tree.Range{To: protocol.MaxInterleave})
	return min(lanes<<(bits.Len(uint(r.main.room/lanes+1))-1), protocol.MaxInterleave)
}

// interleave computes a node's replicas as coroutines, each of which pauses whenever it marks a result final.
// A layer's sum is then complete, and can travel, once all of them have passed that layer, and not only late in the last of them.
func (l *lane) interleave(node tree.Range, reducer *reduce.Reducer, hooks worker.ComputeHooks) ([]summary.Record, error) {
	if err := l.addSeats(node.Len()); err != nil {
		return nil, err
	}
	records, errs := make([][]summary.Record, node.Len()), make([]error, node.Len())
	var paused []func() bool
	for i := range node.Len() {
		s := l.seats[len(paused)] // a replica that never pauses leaves its seat to the next
		next, stop := iter.Pull(func(yield func(struct{}) bool) {
			s.lane.pause = func() { yield(struct{}{}) }
			records[i], errs[i] = s.lane.replica(node.From+i, reducer, hooks)
			s.lane.pause = nil
		})
		defer stop()
		resume := func() (pauses bool) {
			pool.SwapResults(l.engine, s.results)
			defer pool.SwapResults(l.engine, s.results)
			_, pauses = next()
			return pauses
		}
		if resume() {
			paused = append(paused, resume)
		}
	}
	for ; len(paused) > 0; paused = paused[1:] {
		if paused[0]() {
			paused = append(paused, paused[0])
		}
	}
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return slices.Concat(records...), closeAbove(1, node, reducer, l.engine)
}

func (l *lane) addSeats(count int) error {
	if len(l.seats) == 0 {
		l.seats = []seat{{l, l.engine}}
	}
	for len(l.seats) < count {
		results, err := tensor.NewEngine(1)
		if err != nil {
			return err
		}
		fork, err := l.runner.fork(l.engine)
		if err != nil {
			return err
		}
		l.seats = append(l.seats, seat{fork, results})
	}
	return nil
}
