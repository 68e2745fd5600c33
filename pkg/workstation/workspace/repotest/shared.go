package repotest

import (
	"context"
	"log"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/git"
	"forge/pkg/guest/lfsfilter"
	"forge/pkg/workstation/workspace"
)

// shared holds the fixtures that a package's tests copy, because a copy costs far less than the processes that made it.
var shared struct {
	mu       sync.Mutex
	path     string
	fixtures map[string]string
	sandbox  *Sandbox
}

// Run runs a package's tests with git isolated as by New, and lets them share fixtures. Call it from TestMain.
func Run(m *testing.M) {
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	// In a sandbox's checkout, git runs this program in place of the guest.
	if len(os.Args) == 3 && os.Args[1] == lfsfilter.Command {
		must(lfsfilter.Serve(context.Background(), os.Args[2], os.Stdin, os.Stdout))
		os.Exit(0)
	}
	dir, err := os.MkdirTemp("", "repotest")
	must(err)
	env, err := testenv.GitEnv(dir)
	must(err)
	maps.Copy(env, sandboxEnv)
	for name, value := range env {
		must(os.Setenv(name, value))
	}
	shared.path, shared.fixtures = dir, map[string]string{}
	m.Run()
	must(os.RemoveAll(dir))
}

// Fixture fills d with what script makes in an empty folder, which must not depend on that folder's path.
// Under Run, each script runs only once.
func (d Dir) Fixture(script string) {
	d.T.Helper()
	if shared.path == "" {
		d.Sh(script)
		return
	}
	shared.mu.Lock()
	defer shared.mu.Unlock()
	if shared.fixtures[script] == "" {
		original := Dir{d.T, shared.path}.Fresh(d.T)
		original.Sh(script + "\n" + removeSamples)
		shared.fixtures[script] = original.Path
	}
	Check(d.T, os.CopyFS(d.Path, os.DirFS(shared.fixtures[script])))
}

// removeSamples takes out git's examples of hooks, which are most of a small repository's files.
const removeSamples = `find . -name '*.sample' -exec rm {} +`

// StartPlain is Start for a repository as Repo makes it. It needs Run.
func (d Dir) StartPlain() *Sandbox {
	d.T.Helper()
	shared.mu.Lock()
	defer shared.mu.Unlock()
	if shared.sandbox == nil {
		top := Dir{d.T, shared.path}.Fresh(d.T)
		user := top.Sub("user")
		user.Sh(firstCommit)
		shared.sandbox = top.Start(user, workspace.Options{})
		shared.sandbox.Sh(removeSamples)
	}
	original := shared.sandbox
	s := &Sandbox{Forge: d.Fresh(d.T), Snapshot: original.Snapshot, original: original}
	Check(d.T, os.CopyFS(s.Forge.Path, os.DirFS(original.Forge.Path)))
	s.Dir = s.Again(d)
	return s
}

// copyCheckout makes a checkout below d that is the original's, with the forge of s as its origin.
func (s *Sandbox) copyCheckout(d Dir) Dir {
	d.T.Helper()
	work := d.Fresh(d.T).Sub("work")
	Check(d.T, os.CopyFS(work.Path, os.DirFS(s.original.Path)))
	path := filepath.Join(work.Path, ".git", "config")
	config, err := os.ReadFile(path) //nolint:gosec // the folder is the test's own
	Check(d.T, err)
	config = []byte(strings.Replace(string(config), s.original.Forge.Path, s.Forge.Path, 1))
	Check(d.T, os.WriteFile(path, config, 0o600)) //nolint:gosec // the same
	// Git's plumbing takes a file for changed while the index has another's inode.
	Check(d.T, git.Runner{Dir: work.Path}.Run(context.Background(), "update-index", "--refresh"))
	return work
}
