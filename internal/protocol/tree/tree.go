// Package tree is the fixed binary tree along which replicas add up.
//
// A range of n IDs splits at the largest power of two below n. The tree depends
// on the replica count alone, so a sum has the same bits whoever hosts its leaves.
package tree

import (
	"fmt"
	"math/bits"
)

// MaxReplicas bounds a job's replica count, and so every table indexed by replica.
const MaxReplicas = 1 << 16

// Range is the replica IDs from From up to, but not including, To.
type Range struct{ From, To int }

// Root is the node that holds all replicas.
func Root(replicas int) Range { return Range{0, replicas} }

// Leaf is the node that holds one replica.
func Leaf(id int) Range { return Range{id, id + 1} }

// Len is the number of replicas in r.
func (r Range) Len() int { return r.To - r.From }

// Contains reports whether all of other lies in r.
func (r Range) Contains(other Range) bool { return r.From <= other.From && other.To <= r.To }

// Children splits a node of two or more replicas.
func (r Range) Children() (left, right Range) {
	middle := r.From + 1<<(bits.Len(uint(r.Len()-1))-1)
	return Range{r.From, middle}, Range{middle, r.To}
}

// Parent returns the node under r, or r itself, that has node as a child. Node must lie below r.
func (r Range) Parent(node Range) Range {
	for {
		left, right := r.Children()
		switch {
		case left == node || right == node:
			return r
		case left.Contains(node):
			r = left
		default:
			r = right
		}
	}
}

// String names r for people: "replica 3" or "replicas 4-7".
func (r Range) String() string {
	if r.Len() == 1 {
		return fmt.Sprintf("replica %d", r.From)
	}
	return fmt.Sprintf("replicas %d-%d", r.From, r.To-1)
}

// IsNode reports whether r is a whole subtree of the tree over so many replicas.
func IsNode(replicas int, r Range) bool {
	if r.From < 0 || r.To <= r.From || r.To > replicas {
		return false
	}
	width := 1 << bits.Len(uint(r.Len()-1))
	return r.From%width == 0 && (r.Len() == width || r.To == replicas)
}

// AppendNodes appends the fewest nodes that make up r, in order.
func AppendNodes(nodes []Range, replicas int, r Range) []Range {
	for r.Len() > 0 {
		node := Root(replicas)
		if r.From > 0 {
			node = Range{r.From, min(r.From+r.From&-r.From, replicas)}
		}
		for node.To > r.To {
			node, _ = node.Children()
		}
		nodes = append(nodes, node)
		r.From = node.To
	}
	return nodes
}

// Divide shares the replicas of ranges, in order, among so many workers, and returns the nodes
// of each. Their shares differ by one replica at most, and the last ones may be empty.
func Divide(replicas int, ranges []Range, workers int) [][]Range {
	count := 0
	for _, r := range ranges {
		count += r.Len()
	}
	shares := make([][]Range, workers)
	var rest Range
	for i := range shares {
		want := count / workers
		if i < count%workers {
			want++
		}
		for want > 0 {
			if rest.Len() == 0 {
				rest, ranges = ranges[0], ranges[1:]
			}
			take := min(want, rest.Len())
			shares[i] = AppendNodes(shares[i], replicas, Range{rest.From, rest.From + take})
			rest.From += take
			want -= take
		}
	}
	return shares
}
