//go:build slow && unix

package manual

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// blockStart is what a page's script prints before the commands of each block.
const blockStart = "MANUAL-BLOCK"

// varying matches what differs from one run to the next: times, speeds, ports and process IDs.
var varying = regexp.MustCompile(`[\d.,]+ ?(?:[µm]?s|min)(?:[^\w=]|$)|[\d.,]+ \w+/s|127\.0\.0\.1:\d+|\bpid \d+`)

func normalized(line string) string {
	return strings.Join(strings.Fields(varying.ReplaceAllString(line, "#")), " ")
}

// checkOutput holds each text block against what the commands before it have printed.
func checkOutput(p page, output string) error {
	byBlock := strings.Split(output, blockStart+"\n")
	var printed []string
	for _, b := range p.blocks {
		if b.runs("sh") {
			byBlock = byBlock[1:]
			printed = strings.Split(byBlock[0], "\n")
		}
		if !b.runs("text") {
			continue
		}
		for i, line := range b.lines {
			if line == "" || line == "…" {
				continue
			}
			pattern := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(normalized(line)), "…", ".*") + "$")
			found := slices.IndexFunc(printed, func(line string) bool { return pattern.MatchString(normalized(line)) })
			if found < 0 {
				return fmt.Errorf("%s:%d: the commands do not print %q there, but:\n%s", p.name, b.fence+1+i, line, byBlock[0])
			}
			printed = printed[found+1:]
		}
	}
	return nil
}

func TestManualNamesTheLineOfOutputThatIsWrong(t *testing.T) {
	const commands = "#\n```sh\necho early\n```\n```sh\necho 'loss  0.25'; echo 'Took 1.5 s.'; echo hash abc\n```\n```text\n"
	for shown, want := range map[string]string{
		"loss 0.25\n…\nTook 20 ms.\nhash a…": "",
		"loss 0.26":                          `a.md:9: the commands do not print "loss 0.26"`,
		"loss 0.2":                           "a.md:9:",
		"hash abc\nloss 0.25":                "a.md:10:",
		"early":                              "a.md:9:",
	} {
		p, err := parsePage("a.md", commands+shown+"\n```")
		require.NoError(t, err)
		if err := runPage(t, p, t.TempDir()); want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, want)
		}
	}
}
