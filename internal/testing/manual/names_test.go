//go:build slow && unix

package manual

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

var (
	// An invocation is at the start of a line, a code span or a command, and goes on to the end of that.
	invocation = regexp.MustCompile("(?:^\\s*|[`(]|; )lockstep ([a-z]+)([^`#;]*)")
	flag       = regexp.MustCompile(`[ \[](--?[a-z][a-z-]*)`)
	goName     = regexp.MustCompile(`(?:^|[^.\w])([a-z]+)\.([A-Z]\w*)(?:\.([A-Z]\w*))?`)
	link       = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.+)`)
	notInSlug  = regexp.MustCompile(`[^\w -]`)
)

// eachMatch visits the matches of a pattern in all the lines of the manual.
func eachMatch(t *testing.T, pattern *regexp.Regexp, visit func(p page, line int, match []string)) {
	t.Helper()
	matches := 0
	for _, p := range readPages(t) {
		for i, line := range strings.Split(p.text, "\n") {
			for _, match := range pattern.FindAllStringSubmatch(line, -1) {
				visit(p, i+1, match)
				matches++
			}
		}
	}
	require.Positive(t, matches)
}

func TestManualShowsOnlyCommandsAndFlagsThatExist(t *testing.T) {
	bin := t.TempDir()
	goCommand(t, testbed.Path("."), "build", "-o", bin, "./cmd/lockstep")
	eachMatch(t, invocation, func(p page, line int, m []string) {
		help, err := exec.CommandContext(t.Context(), filepath.Join(bin, "lockstep"), m[1], "--help").Output()
		_, flags, _ := strings.Cut(string(help), "\nFlags:")
		assert.Truef(t, err == nil && strings.Contains(string(help), "lockstep "+m[1]), "%s:%d: no command %s", p.name, line, m[1])
		for _, f := range flag.FindAllStringSubmatch(m[2], -1) {
			assert.Truef(t, regexp.MustCompile(`(?m)^ +(-\w, )?`+f[1]+`[ ,]`).MatchString(flags), "%s:%d: %s has no flag %s", p.name, line, m[1], f[1])
		}
	})
}

func TestManualNamesOnlyGoThatExists(t *testing.T) {
	declared := map[string]map[string]bool{}
	for _, pkg := range ours {
		declared[path.Base(pkg)] = declaredIn(t, testbed.Path(strings.TrimPrefix(pkg, module)))
	}
	eachMatch(t, goName, func(p page, line int, m []string) {
		if names, isOurs := declared[m[1]]; isOurs {
			assert.Truef(t, names[m[2]] && (m[3] == "" || names["."+m[3]]), "%s:%d: there is no %s", p.name, line, m[0])
		}
	})
}

// declaredIn returns the names that a package declares, with a dot before those of fields and methods.
func declaredIn(t *testing.T, dir string) map[string]bool {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "*.go"))
	require.NoError(t, err)
	names := map[string]bool{}
	for _, name := range files {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.FuncDecl:
				if node.Recv != nil {
					names["."+node.Name.Name] = true
				} else {
					names[node.Name.Name] = true
				}
			case *ast.TypeSpec:
				names[node.Name.Name] = true
			case *ast.ValueSpec:
				for _, name := range node.Names {
					names[name.Name] = true
				}
			case *ast.Field:
				for _, name := range node.Names {
					names["."+name.Name] = true
				}
			}
		}
	}
	return names
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	eachMatch(t, link, func(p page, line int, m []string) {
		if slices.ContainsFunc(p.blocks, func(b block) bool { return b.fence < line && line <= b.fence+len(b.lines) }) {
			return // Go's f[T](x) looks like a link.
		}
		target := testbed.Path(p.name)
		if m[1] != "" {
			target = filepath.Join(filepath.Dir(target), m[1])
		}
		if _, err := os.Stat(target); !assert.NoErrorf(t, err, "%s:%d", p.name, line) || m[2] == "" {
			return
		}
		text, err := os.ReadFile(target)
		require.NoError(t, err)
		var anchors []string
		for _, h := range heading.FindAllStringSubmatch(string(text), -1) {
			anchors = append(anchors, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
		}
		assert.Containsf(t, anchors, m[2], "%s:%d", p.name, line)
	})
}
