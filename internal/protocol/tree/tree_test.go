package tree

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// allNodes walks the tree by its definition.
func allNodes(r Range, into map[Range]bool) map[Range]bool {
	into[r] = true
	if r.Len() > 1 {
		width := 1
		for width*2 < r.Len() {
			width *= 2
		}
		allNodes(Range{r.From, r.From + width}, into)
		allNodes(Range{r.From + width, r.To}, into)
	}
	return into
}

func TestARangeTravelsAsItsWholeSubtrees(t *testing.T) {
	assert.Equal(t, []Range{{1, 2}, {2, 4}, {4, 5}}, AppendNodes(nil, 8, Range{1, 5}))
	assert.Equal(t, []Range{{3, 4}, {4, 7}}, AppendNodes(nil, 7, Range{3, 7}))
}

func TestEveryRangeAgreesWithTheDefinition(t *testing.T) {
	for replicas := 1; replicas <= 34; replicas++ {
		nodes := allNodes(Root(replicas), map[Range]bool{})
		for from := -1; from <= replicas; from++ {
			for to := from; to <= replicas+1; to++ {
				r := Range{from, to}
				require.Equal(t, nodes[r], IsNode(replicas, r), "%v of %d", r, replicas)
				if from < 0 || to > replicas {
					continue
				}
				next := from
				for _, node := range AppendNodes(nil, replicas, r) {
					require.True(t, nodes[node])
					require.Equal(t, next, node.From)
					for other := range nodes {
						require.False(t, other != node && other.Contains(node) && r.Contains(other), "%v is not maximal in %v", node, r)
					}
					next = node.To
				}
				require.Equal(t, to, next)
			}
		}
	}
}

func TestDivideSharesEvenlyAcrossGaps(t *testing.T) {
	assert.Equal(t, [][]Range{{{0, 2}, {2, 3}}, {{3, 4}, {4, 6}}, {{6, 8}}}, Divide(8, []Range{Root(8)}, 3))
	assert.Equal(t, [][]Range{{{1, 2}, {4, 5}}, {{5, 6}, {6, 7}}}, Divide(8, []Range{{1, 2}, {4, 7}}, 2))
	assert.Equal(t, [][]Range{{{2, 3}}, nil}, Divide(8, []Range{Leaf(2)}, 2))
}

func TestAnAncestorReplacesItsDescendantsAndADescendantIsDropped(t *testing.T) {
	var cover Cover
	for _, node := range []Range{{6, 8}, {1, 2}, {2, 4}} {
		_, added := cover.Add(node)
		require.True(t, added)
	}
	assert.Equal(t, []Range{{0, 1}, {4, 6}}, cover.Gaps(Root(8)))
	assert.Equal(t, []Range{{4, 5}}, cover.Gaps(Range{3, 5}))

	replaced, added := cover.Add(Range{0, 4})
	assert.True(t, added)
	assert.Equal(t, []Range{{1, 2}, {2, 4}}, replaced)
	for _, late := range []Range{{0, 4}, {2, 4}, {7, 8}} {
		_, added = cover.Add(late)
		assert.False(t, added, late)
	}
	assert.Equal(t, 6, cover.Len())
}
