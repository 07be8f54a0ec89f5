//go:build slow && unix

package manual

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

const module = "github.com/lockstep/lockstep"

// ours are the public packages.
var ours = []string{
	module, module + "/cluster", module + "/coordinator", module + "/language", module + "/model", module + "/nn", module + "/ragged",
	module + "/replica", module + "/runview", module + "/serve", module + "/store", module + "/summary", module + "/tensor", module + "/tensor/portable", module + "/tensorio", module + "/train",
}

// importable are the packages that a block may use without importing them.
var importable = append([]string{
	"context", "errors", "fmt", "image", "log", "os", "testing", "github.com/stretchr/testify/assert", "github.com/stretchr/testify/require",
}, ours...)

// The blocks are in a module of their own, as a user's code is.
func TestManualGoCodeCompilesAndItsTestsPass(t *testing.T) {
	folder := testbed.NewFolder(t)
	folder.Write("go.mod", "module manual\n\ngo 1.26.0\n")
	goCommand(t, folder.Path, "work", "init", ".", testbed.Path("."))
	for _, p := range readPages(t) {
		for _, b := range p.blocks {
			if !b.runs("go") || b.savedAs != "" { // The page's commands build a saved file.
				continue
			}
			source, err := goFile(p.name, b)
			require.NoError(t, err)
			name := "block.go"
			if strings.Contains(source, "\nfunc Test") {
				name = "block_test.go"
			}
			folder.Write(fmt.Sprintf("%s-%d/%s", path.Base(p.name), b.fence, name), source)
		}
	}
	goCommand(t, folder.Path, "test", "-vet=off", "./...")
}

var declaration = regexp.MustCompile(`(?m)^(func|type|import) `)

// goFile makes a whole file of a block. The compiler's errors name the page's lines.
func goFile(pageName string, b block) (string, error) {
	code := fmt.Sprintf("//line %s:%d\n", testbed.Path(pageName), b.fence+1) + strings.ReplaceAll(b.text(), "{ ... }", "{ panic(0) }")
	if strings.HasPrefix(b.text(), "package ") {
		return code, nil
	}
	loose := !declaration.MatchString(code)
	if loose {
		code = "func _(" + b.given + ") (_ error) {\n" + code
	}
	end := map[bool]string{true: "return\n}\n"}[loose]
	file, err := parser.ParseFile(token.NewFileSet(), "", "package block\n"+code+end, parser.SkipObjectResolution)
	if err != nil {
		return "", err
	}
	if loose {
		code += useVariables(file.Decls[0].(*ast.FuncDecl).Body)
	}
	return "package block\n" + missingImports(file) + code + end, nil
}

// useVariables returns statements that use what a function's body declares.
func useVariables(body *ast.BlockStmt) (uses string) {
	for _, statement := range body.List {
		if assignment, ok := statement.(*ast.AssignStmt); ok && assignment.Tok == token.DEFINE {
			for _, variable := range assignment.Lhs {
				if name := variable.(*ast.Ident).Name; name != "_" {
					uses += "_ = " + name + "\n"
				}
			}
		}
	}
	return uses
}

func missingImports(file *ast.File) string {
	if len(file.Imports) > 0 {
		return ""
	}
	imports := map[string]bool{}
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			for _, pkg := range importable {
				if name, ok := selector.X.(*ast.Ident); ok && name.Name == path.Base(pkg) {
					imports[fmt.Sprintf("import %q\n", pkg)] = true
				}
			}
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(imports)), "")
}
