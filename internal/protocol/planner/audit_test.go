package planner_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// This story is too long for testdata: it lasts until a regular audit is due.
func TestJoinersDoNotPutOffTheRegularAudit(t *testing.T) {
	const due = 129
	var script strings.Builder
	script.WriteString("start replicas=2 audit\na ready\na loaded turn=0\na audited turn=1\na audited turn=1\n")
	for turn := 1; turn < due; turn++ {
		fmt.Fprintf(&script, `j%[1]d ready
a computed turn=%[1]d replicas=0-1
a applied turn=%[1]d
a uploaded turn=%[1]d
j%[1]d loaded turn=%[1]d
j%[1]d audited turn=%[2]d weights=1
a audited turn=%[2]d weights=2
`, turn, turn+1)
	}
	fmt.Fprintf(&script, "a audited turn=%d weights=3\n", due)
	require.Contains(t, play(t, script.String()),
		"end, broken: step 129: the audit found that replica 0 gave different bits in weights when a computed it twice")
}
