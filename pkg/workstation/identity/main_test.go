package identity

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"forge/e2e/testenv"
	"forge/pkg/config"
	"forge/pkg/model"
	"forge/pkg/workstation/workspace"
	"forge/pkg/workstation/workspace/repotest"
)

func TestMain(m *testing.M) {
	testenv.Seed(12)
	m.Run()
}

// machine is a user's folders, with one install.
type machine struct {
	repotest.Dir
	paths config.Paths
	usage []model.Usage
	// slugs maps what a test calls a repository to its slug.
	slugs map[string]string
	clock int
}

func newMachine(t repotest.T, parent repotest.Dir) *machine {
	dir := parent.Fresh(t)
	return &machine{Dir: dir.Sub("home"), paths: config.Paths{Config: dir.Path + "/config"}, slugs: map[string]string{}}
}

// commands are for scripts. Each commit has an id of its own.
const commands = `
commit() { (cd "$1"; echo "$PWD $$" >>file; git add .; git commit -qm Change); }
project() { git init -qb main "$1"; commit "$1"; }
hosted() {
	project "$1.src"; commit "$1.src"
	git clone -q --bare -c uploadpack.allowFilter=true -c uploadpack.allowAnySHA1InWant=true "$1.src" "$1.git"
}
clone() { from=$1; shift; git clone -q "file://$PWD/$from.git" "$@"; }
forget() { git -C "$1" reflog expire --expire=now --all; git -C "$1" gc -q --prune=now; }
`

// sh runs each script a minute after the last, as git sees it.
func (m *machine) sh(script string) {
	m.T.Helper()
	m.clock += 60
	m.Sh(fmt.Sprintf("export GIT_COMMITTER_DATE='%d +0000'%s%s", time.Now().Unix()+int64(m.clock), commands, script))
}

func (m *machine) open(folder string) *workspace.Repository {
	m.T.Helper()
	repo, err := workspace.Open(context.Background(), filepath.Join(m.Path, folder))
	repotest.Check(m.T, err)
	return repo
}

func (m *machine) readUsage(...string) ([]model.Usage, error) { return m.usage, nil }

func (m *machine) find(folder string) Identity {
	m.T.Helper()
	found, err := Find(context.Background(), m.paths, m.open(folder), m.readUsage)
	repotest.Check(m.T, err)
	return found
}

// expect checks that folder has the slug that name had before, or for a new name one that no other has had.
func (m *machine) expect(folder, name string) {
	m.T.Helper()
	slug := m.find(folder).Slug
	for other, taken := range m.slugs {
		if (taken == slug) != (other == name) {
			m.T.Fatalf("%s should be %s, and has the slug %s; all are %v", folder, name, slug, m.slugs)
		}
	}
	m.slugs[name] = slug
}

// released leaves what a release that kept no records would: a session, or only a setting.
func (m *machine) released(folder, name string, session bool) {
	m.T.Helper()
	repo := m.open(folder)
	slug := PathSlug(repo.CommonDir)
	m.slugs[name] = slug
	repotest.Check(m.T, config.Store(m.paths.RepositoryFile(slug), "FORGE_AGENT", "shell"))
	if session {
		i := slices.IndexFunc(m.usage, func(usage model.Usage) bool { return usage.Slug == slug })
		if i < 0 {
			i, m.usage = len(m.usage), append(m.usage, model.Usage{Slug: slug})
		}
		m.usage[i].Starts = slices.Insert(m.usage[i].Starts, 0, model.UsageStart{At: time.Now(), Path: repo.Root, Commit: repo.Head})
	}
	time.Sleep(20 * time.Millisecond) // A file's time can be a tick behind the clock.
}

// play runs steps that " | " separates. "a is A" runs forge in the folder a, and expects the repository A.
// "a ran A" and "a set A" are a session and a setting of the release without records. The rest are scripts.
func (m *machine) play(story string) {
	m.T.Helper()
	for step := range strings.SplitSeq(strings.Join(strings.Fields(story), " "), " | ") {
		switch words := strings.Fields(step); {
		case len(words) == 3 && words[1] == "is":
			before := m.Contents(true)
			m.expect(words[0], words[2])
			repotest.Same(m.T, m.Contents(true), before)
		case len(words) == 3 && (words[1] == "ran" || words[1] == "set"):
			m.released(words[0], words[2], words[1] == "ran")
		default:
			m.sh(step)
		}
	}
}

func playAll(t *testing.T, stories map[string]string) {
	parent := repotest.New(t)
	for name, story := range testenv.NamedRows(stories) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newMachine(t, parent).play(story)
		})
	}
}
