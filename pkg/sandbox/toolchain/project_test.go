package toolchain

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/git"
)

// commitAll makes a repository of the files, and returns its commit.
func commitAll(t testing.TB, content files) (git.Runner, string) {
	t.Helper()
	repo := git.Runner{Dir: tree(t, content), Env: []string{"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1"}}
	var head string
	for _, command := range []string{"init", "add .", "-c user.name=a -c user.email=a@example.com commit -qm a", "repack -adq", "rev-parse HEAD"} {
		var err error
		if head, err = repo.Output(t.Context(), strings.Fields(command)...); err != nil {
			t.Fatal(err)
		}
	}
	return repo, head
}

func TestUntrackedFilesChooseToolsButOnlyCommittedOnesAreInstalled(t *testing.T) {
	repo, head := commitAll(t, files{".gitignore": "/ignored\n", "a/b/c/d/e/Cargo.toml": "", "package.json": hasDependency, "link": "-> ignored"})
	testenv.WriteTree(t, repo.Dir, files{
		"pnpm-lock.yaml": "", "f/g/h/go.mod": "require a v1", "ignored/Gemfile": "", "i/j/k/l/pom.xml": "",
	})
	for start, want := range map[string]string{"": "node*, pnpm*, rust*, go*", "i/j/k/l": "node*, pnpm*, rust*, go*, java*, maven*"} {
		project, err := Read(t.Context(), repo, head, start)
		if err != nil {
			t.Fatal(err)
		}
		if got := told(project); got != withDefaults(want) {
			t.Errorf("in %q: %s", start, got)
		}
		if got := project.InstallCommand(nil); got != "npm install --no-package-lock && "+optionally("a/b/c/d/e", cargo) {
			t.Error(got)
		}
	}
}

func BenchmarkReadingAMonorepoOf50000Files(b *testing.B) {
	content := files{"package.json": `{"workspaces": ["packages/*"]}`, "package-lock.json": "{}"}
	for i := range 50000 {
		content[fmt.Sprintf("packages/p%d/package.json", i/100)] = hasDependency
		content[fmt.Sprintf("packages/p%d/src/d%d/file%d.ts", i/100, i/10, i)] = ""
	}
	repo, head := commitAll(b, content)
	for b.Loop() {
		if project, err := Read(b.Context(), repo, head, "."); err != nil || project.InstallCommand(nil) != "npm ci" {
			b.Fatal(project, err)
		}
	}
}

func TestALinkIsFollowedUnlessItsFileIsIgnored(t *testing.T) {
	repo, head := commitAll(t, files{".gitignore": ".env", ".env": "hunter2", "config/node": "20"})
	for link, target := range map[string]string{".nvmrc": "config/link", "config/link": "node", ".python-version": ".env"} {
		if err := os.Symlink(target, filepath.Join(repo.Dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	project, err := Read(t.Context(), repo, head, ".")
	if err != nil {
		t.Fatal(err)
	}
	const want = "node 20 (.nvmrc), python*\ncannot read all of .python-version, so a version in it may be missed: it is not a plain file"
	if got := told(project); got != withDefaults(want) {
		t.Error(got)
	}
}
