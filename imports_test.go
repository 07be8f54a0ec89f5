package lockstep_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/lockstep/lockstep"

// layers is the import order: a package imports only from the lines above its
// own. A folder stands for all that is under it.
var layers = [][]string{
	{"internal/compute", "internal/jobkey", "internal/runoptions", "internal/runfolder"},
	{"internal/protocol", "internal/modelkind"},
	{"tensor"},
	{"internal/safetensors", "internal/weightless"},
	{"ragged", "summary", "tensorio"},
	{"internal/checkpointfile"},
	{"nn", "store", "internal/weightfile", "internal/tokenizer"},
	{"internal/data", "model"},
	{"internal/models"},
	{"internal/forward", "internal/huggingface"},
	{"internal/predictor"},
	{"serve"},
	{"internal/network"},
	{"internal/worker"},
	{"replica", "coordinator", "runview"},
	{"internal/custom"},
	{"internal/programs"},
	{"train", "cluster", "language"},
	{"internal/app"},
	{"."},
	{"cmd", "bench", "examples", "deploy", "docs", "testbeds", "tools"},
	{"internal/testing"},
}

// These groups run any program, so they know nothing of these packages, which hold models and data sets.
var (
	programBlind    = []string{"internal/network", "internal/worker", "replica", "coordinator", "runview"}
	programSpecific = []string{"nn", "internal/data"}
)

// place returns the entry of layers that a package belongs to, and its line.
func place(pkg string) (entry string, line int, found bool) {
	for line, entries := range layers {
		for _, entry := range entries {
			if pkg == entry || strings.HasPrefix(pkg, entry+"/") {
				return entry, line, true
			}
		}
	}
	return "", 0, false
}

// objection says why one package may not import another, or is empty.
func objection(importer, imported string) string {
	from, fromLine, fromFound := place(importer)
	to, toLine, toFound := place(imported)
	switch {
	case !fromFound || !toFound:
		return "one of them has no place in the order"
	case from != to && toLine >= fromLine:
		return "it is not on a line above"
	case slices.Contains(programBlind, from) && slices.Contains(programSpecific, imported):
		return "it must serve any program"
	}
	return ""
}

// The files are parsed, not built, so that those of every platform count.
func TestPackagesImportOnlyFromTheLinesAbove(t *testing.T) {
	checked := 0
	err := filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && (entry.Name() == "testdata" || entry.Name() == ".git") {
			return fs.SkipDir
		}
		if filepath.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported, err := strconv.Unquote(spec.Path.Value)
			if err != nil {
				return err
			}
			if rest, ours := strings.CutPrefix(imported+"/", module+"/"); ours {
				checked++
				why := objection(path.Dir(filepath.ToSlash(name)), path.Clean(rest))
				assert.Emptyf(t, why, "%s imports %s", name, imported)
			}
		}
		return nil
	})
	require.NoError(t, err)
	assert.Positive(t, checked)
}

func TestTheImportOrderRefusesWhatItShould(t *testing.T) {
	assert.Empty(t, objection("store", "tensor"))
	assert.Empty(t, objection("cmd/lockstep", "."))
	assert.NotEmpty(t, objection("tensor", "store"), "a line below")
	assert.NotEmpty(t, objection("replica", "coordinator"), "the same line")
	assert.NotEmpty(t, objection("coordinator", "nn"), "a particular program")
	assert.NotEmpty(t, objection("cmd/lockstep", "internal/testing/testbed"), "a helper of tests")
	assert.NotEmpty(t, objection("internal/unplaced", "tensor"), "no line")
}
