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
	script.WriteString("start replicas=2 audit in-process\na ready\na loaded round=0\na audited round=1\na audited round=1\n")
	for round := 1; round < due; round++ {
		fmt.Fprintf(&script, `j%[1]d ready
a sent round=%[1]d replicas=0-1
a applied round=%[1]d
j%[1]d loaded round=%[1]d
j%[1]d audited round=%[2]d weights=1
a audited round=%[2]d weights=2
`, round, round+1)
	}
	fmt.Fprintf(&script, "a audited round=%d weights=3\n", due)
	require.Contains(t, play(t, script.String()),
		"end, broken: step 129: the audit found that replica 0 gave different bits in weights when a computed it twice")
}
