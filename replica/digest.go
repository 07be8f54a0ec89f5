package replica

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/internal/worker/reduce"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

// digestReplica computes one replica for the audit, and hashes all that it returns.
func (r *runner) digestReplica(id int) ([]*pb.Hash, error) {
	var digest []*pb.Hash
	res, err := r.compute(tree.Leaf(id), errand{audited: true, output: func(_ int, outputs reduce.Partial) {
		defer outputs.Lease.Release()
		for name, t := range outputs.Tensors {
			digest = append(digest, &pb.Hash{Name: fmt.Sprintf("Output %q", name), Sum: hashTensor(t)})
		}
	}})
	if err != nil {
		return nil, err
	}
	defer res.Lease.Release()
	for key, t := range res.Tensors {
		digest = append(digest, &pb.Hash{Name: reduce.Describe(key), Sum: hashTensor(t)})
	}
	summaries, err := hashSummaries(res.summaries)
	return sortDigest(append(digest, &pb.Hash{Name: "its summaries", Sum: summaries})), err
}

func digestTensors(tensors Tensors) []*pb.Hash {
	digest := make([]*pb.Hash, 0, len(tensors))
	for name, t := range tensors {
		digest = append(digest, &pb.Hash{Name: fmt.Sprintf("%q", name), Sum: hashTensor(t)})
	}
	return sortDigest(digest)
}

func sortDigest(digest []*pb.Hash) []*pb.Hash {
	slices.SortFunc(digest, func(a, b *pb.Hash) int {
		return cmp.Or(cmp.Compare(a.GetName(), b.GetName()), cmp.Compare(a.GetSum(), b.GetSum()))
	})
	return digest
}

func hashTensor(t tensor.Tensor) uint64 {
	return xxhash.Sum64(t.Bytes()) ^ xxhash.Sum64String(fmt.Sprint(t.DType(), t.Dims()))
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
