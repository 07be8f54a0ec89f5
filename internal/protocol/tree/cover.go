package tree

import (
	"slices"
	"sort"
)

// Cover is a set of nodes that do not overlap. The zero value is empty.
type Cover struct {
	nodes []Range // in order
	count int     // replicas in nodes
}

// Add holds node in place of its descendants, which it returns. It reports
// false, and changes nothing, if node or an ancestor of it is held already.
func (c *Cover) Add(node Range) (replaced []Range, added bool) {
	from := c.firstEndingAfter(node.From)
	if from < len(c.nodes) && c.nodes[from].Contains(node) {
		return nil, false
	}
	to := from
	for ; to < len(c.nodes) && node.Contains(c.nodes[to]); to++ {
		replaced = append(replaced, c.nodes[to])
		c.count -= c.nodes[to].Len()
	}
	c.nodes = slices.Replace(c.nodes, from, to, node)
	c.count += node.Len()
	return replaced, true
}

// Nodes are those held, in order. They are valid until c changes.
func (c *Cover) Nodes() []Range { return c.nodes }

// Len is the number of replicas covered.
func (c *Cover) Len() int { return c.count }

// Gaps returns the parts of r that are not covered, in order.
func (c *Cover) Gaps(r Range) []Range {
	var gaps []Range
	for _, node := range c.nodes[c.firstEndingAfter(r.From):] {
		if node.From >= r.To {
			break
		}
		if node.From > r.From {
			gaps = append(gaps, Range{r.From, node.From})
		}
		r.From = node.To
	}
	if r.Len() > 0 {
		gaps = append(gaps, r)
	}
	return gaps
}

func (c *Cover) firstEndingAfter(id int) int {
	return sort.Search(len(c.nodes), func(i int) bool { return c.nodes[i].To > id })
}
