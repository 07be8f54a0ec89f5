package planner

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/protocol"
)

// A comparison checks that workers give the same digest, of a replica's results or of the state.
type comparison struct {
	awaited   []*worker // asked for a digest; a worker that is asked twice stands here twice
	reference *answer   // the first digest that counts as right
	unchecked []answer  // digests that came before the reference
}

type answer struct {
	worker *worker
	digest protocol.Digest
}

// take reports whether an answer from w is awaited, and awaits it no longer.
func (c *comparison) take(w *worker) bool {
	i := slices.Index(c.awaited, w)
	if i >= 0 {
		c.awaited = slices.Delete(c.awaited, i, i+1)
	}
	return i >= 0
}

// compare adds an answer, and rejects the workers that differ from the reference. It returns those that agree.
// describe says what differs between the reference and another worker.
func (p *Planner) compare(c *comparison, a answer, canBeReference bool, describe func(reference, other *worker, name string) string) (agree []*worker) {
	if c.reference == nil && canBeReference {
		c.reference = &a
	} else {
		c.unchecked = append(c.unchecked, a)
	}
	if c.reference == nil {
		return nil
	}
	for _, other := range c.unchecked {
		if name, differ := c.reference.digest.FirstDifference(other.digest); differ {
			p.reject(other.worker, fmt.Sprintf("%s; the program depends on more than its state, seed, step and replica, or a binary or CPU differs",
				describe(c.reference.worker, other.worker, name)))
		} else {
			agree = append(agree, other.worker)
		}
	}
	c.unchecked = nil
	return agree
}
