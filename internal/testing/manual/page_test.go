//go:build slow && unix

package manual

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

type page struct {
	name   string // from the root of the checkout
	text   string
	blocks []block
}

type block struct {
	language string
	fence    int // the number of the line that opens it
	lines    []string

	notRun                bool
	linesNotRun           []string // how they start
	savedAs, runBy, given string
}

func (b block) text() string { return strings.Join(b.lines, "\n") + "\n" }

func (b block) runs(language string) bool { return b.language == language && !b.notRun }

func readPages(t *testing.T) (pages []page) {
	t.Helper()
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/guides/*.md"} {
		paths, err := filepath.Glob(testbed.Path(pattern))
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			p, err := parsePage(filepath.Join(filepath.Dir(pattern), filepath.Base(path)), string(text))
			require.NoError(t, err)
			pages = append(pages, p)
		}
	}
	return pages
}

var marker = regexp.MustCompile("^<!-- (not run|saved as|run by|given)(?: `([^`]+)`)?: (.+) -->$")

func parsePage(name, text string) (page, error) {
	p := page{name: name, text: text}
	var b block
	marked := false
	for i, line := range strings.Split(text, "\n") {
		var err error
		trimmed := strings.TrimSpace(line)
		switch language, fence := strings.CutPrefix(trimmed, "```"); {
		case fence && b.fence == 0:
			b.language, b.fence = language, i+1
			if !b.notRun && !slices.Contains([]string{"sh", "go", "toml", "text"}, language) {
				err = fmt.Errorf("a block of language %q cannot be tried: mark it as not run", language)
			}
		case fence:
			p.blocks, b, marked = append(p.blocks, b), block{}, false
		case b.fence != 0:
			b.lines = append(b.lines, line)
		case strings.HasPrefix(trimmed, "<!--"):
			marked, err = true, b.mark(trimmed)
		case marked:
			err = errors.New("a block must follow the marker")
		}
		if err != nil {
			return p, fmt.Errorf("%s:%d: %w", name, i+1, err)
		}
	}
	if b.fence != 0 {
		return p, fmt.Errorf("%s:%d: the block has no end", name, b.fence)
	}
	return p, nil
}

func (b *block) mark(comment string) error {
	switch m := marker.FindStringSubmatch(comment); {
	case m == nil:
		return fmt.Errorf("%s is no marker: see package manual", comment)
	case m[1] == "saved as":
		b.savedAs = m[3]
	case m[1] == "run by":
		b.runBy = m[3]
	case m[1] == "given":
		b.given = m[3]
	case m[2] != "":
		b.linesNotRun = append(b.linesNotRun, m[2])
	default:
		b.notRun = true
	}
	return nil
}

func TestManualLeavesOutNoBlockWithoutAReason(t *testing.T) {
	for text, want := range map[string]string{
		"#\n```python\n```":                      `a.md:2: a block of language "python"`,
		"#\n```\n```":                            `a.md:2: a block of language ""`,
		"#\n<!-- not run -->\n```\n```":          "a.md:2: <!-- not run --> is no marker",
		"#\n<!-- not run: why -->\n\n```sh\n```": "a.md:3: a block must follow",
		"#\n```sh\ntrue":                         "a.md:2: the block has no end",
	} {
		_, err := parsePage("a.md", text)
		assert.ErrorContains(t, err, want)
	}
}
