package lockstep_test

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// plumbing matches the packages that users should neither see nor link without need.
var plumbing = regexp.MustCompile(`^(github\.com/hashicorp/memberlist|google\.golang\.org/(grpc|protobuf)|go\.etcd\.io/bbolt)(/|$)`)

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
	command.Stderr = os.Stderr
	out, err := command.Output()
	require.NoError(t, err)
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestTensorRaggedAndSummaryLinkNoNetworkOrDatabase(t *testing.T) {
	linked := func(packages ...string) []string {
		all := goList(t, append([]string{"-deps"}, packages...)...)
		return slices.DeleteFunc(all, func(path string) bool { return !plumbing.MatchString(path) })
	}
	assert.Empty(t, linked("./tensor/...", "./ragged", "./summary"))
	assert.Subset(t, linked("./cluster"), []string{"github.com/hashicorp/memberlist", "google.golang.org/grpc", "go.etcd.io/bbolt"})
}

func TestNoPublicSignatureShowsTheNetworkOrTheDatabase(t *testing.T) {
	public := goList(t, "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./...")
	public = slices.DeleteFunc(public, func(path string) bool { return strings.Contains(path, "/internal/") })
	require.Contains(t, public, module+"/store")

	compiled := map[string]string{}
	for _, line := range goList(t, append([]string{"-deps", "-export", "-f", "{{.ImportPath}} {{.Export}}"}, public...)...) {
		path, file, _ := strings.Cut(line, " ")
		compiled[path] = file
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	shown := func(path string) []string {
		pkg, err := packages.Import(path)
		require.NoError(t, err)
		s := surface{seen: map[types.Type]bool{}, plumbing: map[string]bool{}}
		for _, name := range pkg.Scope().Names() {
			s.visitObject(pkg.Scope().Lookup(name))
		}
		return slices.Sorted(maps.Keys(s.plumbing))
	}
	for _, path := range public {
		assert.Empty(t, shown(path), path)
	}
	assert.Contains(t, shown(module+"/internal/network/wire/pb"), "google.golang.org/grpc.CallOption")
}

// A surface is every type that a user can reach from a package's exported names.
type surface struct {
	seen     map[types.Type]bool
	plumbing map[string]bool
}

func (s surface) visitObject(object types.Object) {
	// An embedded field shows its own fields and methods, whatever its name.
	if field, ok := object.(*types.Var); object.Exported() || ok && field.Embedded() {
		s.visit(object.Type())
	}
}

func (s surface) visit(t types.Type) {
	if s.seen[t] {
		return
	}
	s.seen[t] = true
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		if pkg := t.Obj().Pkg(); pkg != nil && plumbing.MatchString(pkg.Path()) {
			s.plumbing[pkg.Path()+"."+t.Obj().Name()] = true
			return
		}
		for argument := range t.TypeArgs().Types() {
			s.visit(argument)
		}
		for method := range t.Origin().Methods() {
			s.visitObject(method)
		}
		s.visit(t.Origin().Underlying())
	case *types.Struct:
		for field := range t.Fields() {
			s.visitObject(field)
		}
	case *types.Interface:
		for method := range t.Methods() {
			s.visitObject(method)
		}
	case *types.Signature:
		s.visit(t.Params())
		s.visit(t.Results())
	case *types.Tuple:
		for variable := range t.Variables() {
			s.visit(variable.Type())
		}
	case *types.TypeParam:
		s.visit(t.Constraint())
	case *types.Map:
		s.visit(t.Key())
		s.visit(t.Elem())
	case interface{ Elem() types.Type }: // a pointer, slice, array or channel
		s.visit(t.Elem())
	}
}
