//go:build slow && linux

package manual

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

// A trial does something of size n, and returns the error that it meets.
type trial func(f capped, n int) error

// A limit is tried at the value that docs/limits.md states, and just past it.
type limit struct {
	try     trial
	refusal string // part of the error past the limit; {} is the stated value in decimal
	// tooCostly says that the limit itself is not tried, so the refusal must name its value.
	tooCostly bool
}

var limitRow = regexp.MustCompile(`(?m)^\| (.+?) \| (\d[^|]*?) \|`)

func TestManualStatesTheLimitsThatHold(t *testing.T) {
	testbed.Need(t, "prlimit")
	text, err := os.ReadFile(testbed.Path("docs/limits.md"))
	require.NoError(t, err)
	bin := t.TempDir()
	goCommand(t, testbed.Path("."), "build", "-o", bin, "./cmd/lockstep")
	limits, _, _ := strings.Cut(string(text), "\n## Memory\n") // That section has estimates.
	rows := limitRow.FindAllStringSubmatch(limits, -1)
	assert.Len(t, rows, len(commandLimits)+len(libraryLimits))
	for _, row := range rows {
		what, stated := row[1], row[2]
		t.Run(what, func(t *testing.T) {
			l, found := commandLimits[what]
			if !found {
				l, found = libraryLimits[what]
			}
			require.True(t, found, "no trial has this name")
			n := parseAmount(t, stated)
			err := l.try(capped{testbed.NewFolder(t), bin}, n+1)
			require.ErrorContains(t, err, strings.ReplaceAll(l.refusal, "{}", strconv.Itoa(n)))
			if l.tooCostly {
				assert.Regexp(t, fmt.Sprintf(`\b(%d|%s)\b`, n, stated), err.Error())
			} else {
				assert.NoError(t, l.try(capped{testbed.NewFolder(t), bin}, n))
			}
		})
	}
}

// parseAmount reads such as 4,096, 16 MiB and 2²⁸.
func parseAmount(t *testing.T, text string) int {
	t.Helper()
	m := regexp.MustCompile(`^([\d,]+)([⁰¹²³⁴⁵⁶⁷⁸⁹]*)(?: ([MG])iB)?$`).FindStringSubmatch(text)
	require.NotNil(t, m, "%q is no amount", text)
	n, err := strconv.Atoi(strings.ReplaceAll(m[1], ",", ""))
	require.NoError(t, err)
	if m[2] != "" {
		exponent := 0
		for _, digit := range m[2] {
			exponent = 10*exponent + slices.Index([]rune("⁰¹²³⁴⁵⁶⁷⁸⁹"), digit)
		}
		n = int(math.Pow(float64(n), float64(exponent)))
	}
	return n << map[string]int{"M": 20, "G": 30}[m[3]]
}
