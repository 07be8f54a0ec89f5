package fit

import (
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/internal/data/cell"
)

// A copyCheck tells a column that is the target under another name. Most columns show within a few rows that they are not.
type copyCheck struct {
	off      bool // as the job has no single target
	rows     int
	differs  bool // from the target, in some row
	unpaired bool // its values and the target's do not go one to one
	// targetOf and valueOf have the pairs so far.
	targetOf, valueOf map[string]string
}

func (c *copyCheck) isOver() bool { return c.off || c.differs && c.unpaired }

func (c *copyCheck) add(value, target string) {
	const mostPairs = 100
	c.rows++
	c.differs = c.differs || value != target && cell.NewLabel(value).Key != cell.NewLabel(target).Key
	if c.unpaired {
		return
	}
	if c.targetOf == nil {
		c.targetOf, c.valueOf = map[string]string{}, map[string]string{}
	}
	paired, known := c.targetOf[value]
	_, taken := c.valueOf[target]
	switch {
	case known && paired == target:
	case known || taken || len(c.targetOf) == mostPairs:
		c.unpaired, c.targetOf, c.valueOf = true, nil, nil
	default:
		value, target = strings.Clone(value), strings.Clone(target)
		c.targetOf[value], c.valueOf[target] = target, value
	}
}

// leakWarning needs enough rows to rule chance out.
func (p *profile) leakWarning(target string) (warning string, found bool) {
	const fewestEqual, fewestPaired, rowsOfAPair = 10, 50, 10
	c, how := &p.copies, "equals"
	switch pairs := len(c.targetOf); {
	case 2*c.rows < p.rows:
		return "", false
	case !c.differs && c.rows >= fewestEqual:
	case !c.unpaired && pairs > 1 && c.rows >= max(fewestPaired, rowsOfAPair*pairs):
		how = "goes one to one with"
	default:
		return "", false
	}
	return fmt.Sprintf("warning: column %s %s the target %s in the training rows, so the scores will say little; unless it is known before the target is, %s",
		cell.Quote(p.name), how, cell.Quote(target), setKind(p.name, kindIgnore)), true
}
