package layout

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// An exported name is promised for ever, so adding one takes a change here too.
func TestTheEntryPointsExportOnlyMain(t *testing.T) {
	for _, dir := range []string{"pkg/cli", "pkg/guest"} {
		if names := exportsOf(t, dir); !slices.Equal(names, []string{"Main"}) {
			t.Errorf("%s exports %q", dir, names)
		}
	}
}

func exportsOf(t *testing.T, dir string) (names []string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(root, dir, "*.go"))
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		ast.FileExports(file)
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				if node.Recv == nil {
					names = append(names, node.Name.Name)
				}
			case *ast.TypeSpec:
				names = append(names, node.Name.Name)
			case *ast.ValueSpec:
				names = append(names, node.Names[0].Name)
			default:
				return true
			}
			return false
		})
	}
	return names
}
