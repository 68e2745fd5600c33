package layout

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"forge"
)

const root = "../.."

// goPackage is what `go list` says of one package. Its tests' imports are not among these.
type goPackage struct {
	ImportPath string
	Imports    []string
	Deps       []string
	GoFiles    []string
	EmbedFiles []string
}

// listed keeps the answers of list, each of which takes go a while.
var listed = map[string][]goPackage{}

// list returns the module's packages as they are built for goos.
func list(t *testing.T, goos string) []goPackage {
	t.Helper()
	if packages, known := listed[goos]; known {
		return packages
	}
	watchSources(t)
	cmd := exec.CommandContext(t.Context(), "go", "list", "-buildvcs=false", "-json=ImportPath,Imports,Deps,GoFiles,EmbedFiles", "./...")
	cmd.Dir, cmd.Stderr = root, t.Output()
	cmd.Env = append(cmd.Environ(), "GOOS="+goos, "CGO_ENABLED=0")
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	var packages []goPackage
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		packages = append(packages, p)
	}
	listed[goos] = packages
	return packages
}

// watchSources looks at each source file, because go test's cache does not see what a subprocess reads.
func watchSources(t *testing.T) {
	t.Helper()
	for _, dir := range []string{"cmd", "e2e", "pkg"} {
		err := filepath.WalkDir(filepath.Join(root, dir), func(file string, _ fs.DirEntry, err error) error {
			if err == nil {
				_, err = os.Lstat(file)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func listForEveryHost(t *testing.T) []goPackage {
	t.Helper()
	return slices.Concat(list(t, "linux"), list(t, "darwin"))
}

// under reports whether importPath is one of trees, or lies below one.
func under(importPath string, trees ...string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return strings.HasPrefix(importPath+"/", tree+"/") })
}

func TestSandboxTrafficCannotReachGitHub(t *testing.T) {
	const goGH = "github.com/cli/go-gh"
	handlers := []string{"forge/pkg/guest"}
	for _, folder := range []string{"gateway", "guest", "api", "gitea", "sandbox", "supervisor"} {
		handlers = append(handlers, "forge/pkg/"+folder)
	}
	var sawHandler, sawWriter bool
	for _, p := range listForEveryHost(t) {
		isHandler := under(p.ImportPath, handlers...)
		sawHandler = sawHandler || isHandler
		for _, dep := range p.Deps {
			sawWriter = sawWriter || under(dep, goGH)
			if isHandler && under(dep, "forge/pkg/workstation", goGH) {
				t.Errorf("%s handles a sandbox's traffic, and depends on %s", p.ImportPath, dep)
			}
		}
	}
	if !sawHandler || !sawWriter {
		t.Error("the packages that this test names have moved")
	}
}

// layers are the folders of pkg, from the top down. DESIGN.md draws them.
var layers = []string{"cli", "workstation", "supervisor", "gateway", "gitea", "sandbox", "guest", "config", "api", "model", "git", "text"}

func layerOf(importPath string) int {
	return slices.IndexFunc(layers, func(layer string) bool { return under(importPath, "forge/pkg/"+layer) })
}

// shipped returns the packages of pkg that are linked into one of the two programs.
func shipped(t *testing.T) []goPackage {
	t.Helper()
	packages := listForEveryHost(t)
	var linked []string
	for _, p := range packages {
		if under(p.ImportPath, "forge/cmd") {
			linked = append(linked, p.Deps...)
		}
	}
	return slices.DeleteFunc(packages, func(p goPackage) bool {
		return !under(p.ImportPath, "forge/pkg") || !slices.Contains(linked, p.ImportPath)
	})
}

func TestAFolderImportsOnlyFoldersBelowIt(t *testing.T) {
	seen := map[int]bool{}
	for _, p := range shipped(t) {
		layer := layerOf(p.ImportPath)
		if layer < 0 {
			t.Errorf("%s is in no layer", p.ImportPath)
		}
		seen[layer] = true
		for _, imported := range p.Imports {
			if under(imported, "forge/pkg") && layerOf(imported) < layer {
				t.Errorf("%s imports %s, which is above it", p.ImportPath, imported)
			}
		}
	}
	if len(seen) != len(layers) {
		t.Errorf("%d of the %d layers have code", len(seen), len(layers))
	}
}

func TestTheDesignDrawsTheLayersInTheirOrder(t *testing.T) {
	design, err := os.ReadFile(filepath.Join(root, "DESIGN.md"))
	if err != nil {
		t.Fatal(err)
	}
	var drawn []string
	for _, line := range regexp.MustCompile(`(?m)^pkg/(\w+) `).FindAllSubmatch(design, -1) {
		drawn = append(drawn, string(line[1]))
	}
	if !slices.Equal(drawn, layers) {
		t.Errorf("DESIGN.md draws %q, want %q", drawn, layers)
	}
}

func TestHeavyLibrariesStayBehindTheirPackages(t *testing.T) {
	importers := map[string]string{
		"github.com/docker/docker": "forge/pkg/sandbox/docker",
		"k8s.io":                   "forge/pkg/sandbox/kube",
		"modernc.org/sqlite":       "forge/pkg/supervisor/store",
	}
	light := []string{"forge/pkg/gateway", "forge/pkg/gitea", "forge/pkg/guest", "forge/pkg/api", "forge/pkg/model"}
	for library, importer := range importers {
		inLibrary := func(path string) bool { return under(path, library) }
		found := false
		for _, p := range shipped(t) {
			imports := slices.ContainsFunc(p.Imports, inLibrary)
			found = found || imports
			if imports && p.ImportPath != importer {
				t.Errorf("%s imports %s, which only %s may", p.ImportPath, library, importer)
			}
			if under(p.ImportPath, light...) && slices.ContainsFunc(p.Deps, inLibrary) {
				t.Errorf("%s links %s", p.ImportPath, library)
			}
		}
		if !found {
			t.Errorf("nothing imports %s", library)
		}
	}
}

func TestTheGuestsSourceIsEmbedded(t *testing.T) {
	packages := list(t, "linux")
	i := slices.IndexFunc(packages, func(p goPackage) bool { return p.ImportPath == "forge/cmd/forge-guest" })
	if i < 0 {
		t.Fatal("cmd/forge-guest was not listed")
	}
	needed := []string{"go.mod", "go.sum"}
	for _, p := range packages {
		if p.ImportPath == packages[i].ImportPath || slices.Contains(packages[i].Deps, p.ImportPath) {
			for _, name := range slices.Concat(p.GoFiles, p.EmbedFiles) {
				needed = append(needed, strings.TrimPrefix(path.Join(p.ImportPath, name), "forge/"))
			}
		}
	}
	for _, file := range needed {
		if _, err := fs.Stat(forge.Files(), file); err != nil {
			t.Errorf("the guest needs %s: embed it in files.go", file)
		}
	}
}
