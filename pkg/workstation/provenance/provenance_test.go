package provenance

import (
	"context"
	"io"
	"strings"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/git"
	"forge/pkg/git/filter"
	"forge/pkg/git/inspect"
	"forge/pkg/workstation/workspace"
	"forge/pkg/workstation/workspace/repotest"
)

const (
	verbs = `commit() { git add -A; git commit -qm "${1:-Work}"; }; put() { mkdir -p "$(dirname "$1")"; echo "${2:-plain}" > "$1"; }; `
	// crypt is its own inverse, so no content shows whether it has run. strip changes only some content.
	// salt never gives the same bytes twice. The last is never to be run.
	drivers = `git config filter.crypt.clean 'tr a-z n-za-m'; git config filter.crypt.smudge 'tr a-z n-za-m'
		git config filter.strip.clean 'sed /output/d'; git config filter.strip.smudge cat; git config filter.broken.clean false
		git config filter.salt.clean 'echo salt-$$; cat'; git config filter.salt.smudge 'sed /^salt-/d'
		git config filter.trap.clean 'touch ../ran; cat'
		printf '%s filter=%s\n' 'secret/**' crypt '*.nb' strip '*.bin' lfs '*.x' absent '*.y' broken '*.age' salt > .gitattributes
		put secret/old; commit; git branch published; `
	withLFS    = "git config filter.lfs.clean 'touch ../ran; git-lfs clean -- %f'"
	lfsPointer = `printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%064d\nsize 5\n' 1 > a.bin; `
)

func TestMain(m *testing.M) { repotest.Run(m) }

// scene is a user's repository, and a clone of it that has no filter, as a sandbox has none.
type scene struct {
	*testing.T
	user, agent repotest.Dir
	state       string
}

func newScene(t *testing.T, before string) scene {
	testenv.IsolateGit(t)
	root := repotest.Dir{T: t, Path: t.TempDir()}
	s := scene{T: t, user: root.Sub("user"), agent: root.Sub("agent"), state: root.Sub("state").Path}
	s.user.Fixture(verbs + "git init -qb main; put a.txt; " + drivers)
	s.user.Sh(verbs + before)
	s.agent.Sh("git clone -q ../user .")
	return s
}

// receive returns a tracker whose scratch repository has the agent's HEAD, and that commit.
func (s scene) receive() (Tracker, string) {
	repo, err := workspace.Open(s.Context(), s.user.Path)
	repotest.Check(s, err)
	scratch, err := repo.Scratch(s.Context())
	repotest.Check(s, err)
	s.Cleanup(func() { _ = scratch.Close() })
	head := s.agent.Sh("git rev-parse HEAD")
	repotest.Check(s, scratch.Receive(s.Context(), func(ctx context.Context, want string, _ []string, w io.Writer) error {
		return git.Runner{Dir: s.agent.Path}.Stream(ctx, strings.NewReader(want+"\n"), w, "pack-objects", "--revs", "--stdout", "--quiet")
	}, head))
	return Tracker{Scratch: scratch, State: s.state}, head
}

// refused returns the paths that skipped a filter, and then the subjects of the agent's closing commits.
func (s scene) refused() string {
	tracker, head := s.receive()
	commits, err := inspect.Commits(s.Context(), tracker.Scratch.Git, head, []string{s.user.Sh("git rev-parse published")})
	repotest.Check(s, err)
	found, err := tracker.Find(s.Context(), commits, nil, s.user.Sh("git rev-parse main"))
	repotest.Check(s, err)
	skipped, err := tracker.Verify(s.Context(), found)
	repotest.Check(s, err)
	names := filter.Paths(skipped)
	for _, commit := range found.Closing {
		names = append(names, commit.Subject)
	}
	return strings.Join(names, ", ")
}

func TestAFileThatSkippedItsFilterIsFound(t *testing.T) {
	for name, c := range testenv.NamedRows(map[string]struct{ before, agent, after, want string }{
		"a new file":              {agent: "put secret/x; put open; commit", want: "secret/x"},
		"an edit":                 {agent: "echo more >> secret/old; commit", want: "secret/old"},
		"in an earlier commit":    {agent: "put secret/x; commit; rm secret/x; commit", want: "secret/x"},
		"moved in":                {agent: "git mv a.txt secret/; commit", want: "secret/a.txt"},
		"in a merge":              {agent: "git switch -qc b; put b; commit; git switch -q -; git merge -q --no-ff --no-commit b; put secret/x; commit", want: "secret/x"},
		"the attribute removed":   {agent: "rm .gitattributes; commit; put secret/x; commit", after: "rm .gitattributes", want: "secret/x"},
		"the attribute overruled": {agent: "put secret/.gitattributes '* -filter'; commit; put secret/x; commit", want: "secret/.gitattributes, secret/x"},
		"the attribute replaced":  {agent: "put .gitattributes 'secret/** filter=strip'; put secret/x; commit", after: "cp ../agent/.gitattributes .", want: "secret/x"},
		"the PR's attribute":      {agent: "put x; commit; echo 'x filter=trap' >> .gitattributes; commit", want: "x"},
		"a passing attribute":     {agent: "put d/.gitattributes 'x filter=trap'; put d/x; commit; rm d/.gitattributes; commit", want: "d/x"},
		"info/attributes":         {before: "put .git/info/attributes 'x filter=crypt'", agent: "put x; commit", want: "x"},
		"global attributes":       {before: "put ~/.config/git/attributes 'x filter=crypt'", agent: "put x; commit", want: "x"},
		"an uncommitted rule":     {agent: "put x; commit", after: "echo 'x filter=crypt' >> .gitattributes", want: "x"},
		"output in a notebook":    {agent: "put a.nb output; put b.nb code; commit", want: "a.nb"},
		"a filter that fails":     {agent: "put a.y; commit", want: "a.y"},
		"git-lfs content":         {before: withLFS, agent: lfsPointer + "put b.bin; touch empty.bin; commit", want: "b.bin"},
		"the user's own slip":     {before: "put a.age; git -c filter.salt.clean=cat add .; git commit -qm Slip", agent: "put x; commit", want: "a.age"},

		"the user's own commits":   {before: "put secret/x; put a.nb output; put a.age; commit", agent: "put x; commit"},
		"before the user's rule":   {before: "put n output; commit; echo 'n filter=strip' >> .gitattributes; git add --renormalize n; commit", agent: "put x; commit"},
		"the user's uncommitted":   {before: "put secret/x", agent: "put secret/x cynva; commit"},
		"no driver":                {agent: "put a.x; put a.bin; commit"},
		"a driver that is off":     {agent: "put secret/x; commit", after: "git config --add filter.crypt.clean ''"},
		"a rename, mode and link":  {agent: "git mv secret/old secret/new; commit; chmod +x secret/new; ln -s new secret/link; commit"},
		"a deletion and a revert":  {agent: "git rm -q secret/old; commit; git revert --no-edit HEAD"},
		"the user's closing words": {before: "put u; commit 'Fixes #1'", agent: "put x; commit 'Fixes #2'", want: "Fixes #2"},
	}) {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, c.before)
			s.agent.Sh(verbs + c.agent)
			s.user.Sh(verbs + c.after)
			before := s.user.Contents(true)
			if got := s.refused(); got != c.want {
				t.Errorf("found %q, want %q", got, c.want)
			}
			repotest.Same(t, s.user.Contents(true), before)
			s.user.Sh("test ! -e ../ran")
		})
	}
}

func TestAnAgentsCommitIsKnownOnTheUsersBranchUntilItIsMended(t *testing.T) {
	for name, c := range map[string]struct{ user, want string }{
		"merged":   {"git merge -q taken", "secret/x, Fixes #1"},
		"picked":   {"put u; commit; git cherry-pick taken; git branch -D taken", "secret/x, Fixes #1"},
		"reworded": {"git merge -q taken; git commit -q --amend -m 'Fixes #41'", "secret/x"},
		"filtered": {"git merge -q taken; put secret/x; git add --renormalize secret/x; git commit -q --amend --no-edit", "Fixes #1"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "")
			s.agent.Sh(verbs + "put secret/x; commit 'Fixes #1'")
			tracker, head := s.receive()
			repotest.Check(t, tracker.Record(t.Context(), head))
			s.user.Sh(verbs + "git fetch -q ../agent HEAD:taken; " + c.user)
			s.agent.Sh(verbs + "git fetch -q; git reset -q --hard origin/main; put next; commit")
			if got := s.refused(); got != c.want {
				t.Errorf("found %q, want %q", got, c.want)
			}
		})
	}
}
