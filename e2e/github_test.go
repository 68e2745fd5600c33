package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"forge/pkg/workstation/github/fakegithub"
)

const (
	hubRepo = "octocat/project"
	hubURL  = "https://github.com/" + hubRepo
)

// promoter is a user whose repository is on the GitHub stand-in too.
type promoter struct {
	*user
	hub *fakegithub.Server
	// running is the session that agentRuns uses.
	running string
}

// newPromoter returns one whose main branch, of one commit, has been pushed.
func newPromoter(t testing.TB) promoter {
	t.Helper()
	return newPromoterOn(t, common)
}

func newPromoterOn(t testing.TB, on *install) promoter {
	t.Helper()
	dir, err := os.MkdirTemp(scratch, "g")
	must(t, err)
	hub, err := fakegithub.Start(fakegithub.Options{Dir: dir})
	must(t, err)
	t.Cleanup(func() { must(t, hub.Close()) })
	must(t, hub.AddRepo(fakegithub.Repo{Name: hubRepo}))
	must(t, hub.WriteConfig(filepath.Join(dir, "gh"), "git.example.com"))
	config := filepath.Join(dir, "gitconfig")
	must(t, os.WriteFile(config, fmt.Appendf(nil, "[include]\n\tpath = ~/.gitconfig\n%s", hub.GitConfig()), 0o600))
	// A killed command leaves its temporary files, so they go where the tests clean up.
	u := on.inRepository(t).with("GH_CONFIG_DIR="+filepath.Join(dir, "gh"), "GIT_CONFIG_GLOBAL="+config, "TMPDIR="+dir)
	u.sh("git remote add origin " + hubURL + ".git && git push -qu origin main")
	return promoter{user: u, hub: hub}
}

// started returns the same promoter with a session running.
func (p promoter) started(flags ...string) promoter {
	p.Helper()
	p.running = p.idle(flags...)
	return p
}

// as returns the same promoter in another folder, or with other variables.
func (p promoter) as(u *user) promoter {
	p.user = u
	return p
}

// proposing gives an agent's script its verbs. pr takes a name, for the branch, the file and the title, then flags for gh.
// A session's first script notes the commit that each branch begins from.
const proposing = `
git config test.start >/dev/null || git config test.start "$(git rev-parse HEAD)"
begin() { git switch -qC "$1" "$(git config test.start)"; }
commit() { git add -A; git commit -qm "$1"; }
propose() { gh pr create --title "$1" --body "About $1" "${@:2}"; }
pr() { begin "$1"; echo "$1" > "$1.txt"; commit "Add $1"; propose "$@"; }
extend() { git switch -q "$1"; echo more >> "$1.txt"; commit "Extend $1"; git push -q; }
`

func (p promoter) agentRuns(script string) string {
	p.Helper()
	return p.inside(p.running, proposing+script).exits(0).out()
}

func (p promoter) approves(numbers ...string) {
	p.Helper()
	for _, number := range numbers {
		p.forge("review", number).exits(0)
		p.forge("review", number, "--approve").exits(0, "approved")
	}
}

func (p promoter) listed(number int) item {
	p.Helper()
	items := p.items()
	at := slices.IndexFunc(items, func(i item) bool { return i.Number == number })
	if at < 0 {
		p.Fatalf("the list has no #%d: %v", number, items)
	}
	return items[at]
}

// hubGit runs git in the repository on GitHub.
func (p promoter) hubGit(args ...string) string {
	p.Helper()
	return p.run("git", append([]string{"--git-dir", p.hub.RepoDir(hubRepo)}, args...)...).exits(0).out()
}

// colleaguePushes adds a commit to a branch on GitHub, from another clone.
func (p promoter) colleaguePushes(branch, file string) {
	p.Helper()
	p.sh(fmt.Sprintf(`cd "$(mktemp -d)"; git clone -qb %q %s.git .; echo colleague >> %s; git add .; git commit -qm 'By a colleague'; git push -q`, branch, hubURL, file))
}

// onHub returns the item on GitHub with a title, of which there must be exactly one.
func (p promoter) onHub(title string) fakegithub.Item {
	p.Helper()
	found := slices.DeleteFunc(p.hub.Items(hubRepo), func(i fakegithub.Item) bool { return i.Title != title })
	if len(found) != 1 {
		p.Fatalf("GitHub has %d items called %q, want 1: %+v", len(found), title, p.hub.Items(hubRepo))
	}
	return found[0]
}

// hubState changes with any write to GitHub, or attempt at one through the API.
func (p promoter) hubState() string {
	p.Helper()
	writes := slices.DeleteFunc(p.hub.Requests(), func(r fakegithub.Request) bool {
		return r.Method == http.MethodGet || strings.HasPrefix(r.Body, `{"query":"query `)
	})
	return strconv.Itoa(len(writes)) + " writes\n" + p.hubGit("for-each-ref") + "\n" + p.hubGit("count-objects", "-v")
}

// refuses runs a command that must fail with these phrases, and write nothing to GitHub.
func (p promoter) refuses(args []string, phrases ...string) {
	p.Helper()
	before := p.hubState()
	p.forge(args...).exits(1, phrases...)
	equal(p, fmt.Sprintf("GitHub after %v", args), p.hubState(), before)
}

// armsHooks gives the repository every hook that git could run for forge. One that runs changes the fingerprint.
func (p promoter) armsHooks() {
	p.Helper()
	p.sh(`mkdir -p .git/hooks; for hook in pre-push reference-transaction post-checkout post-index-change pre-auto-gc post-merge post-commit; do
		printf '#!/bin/sh\ntouch "%s/hook-ran"\nexit 1\n' "$PWD" > .git/hooks/$hook; chmod +x .git/hooks/$hook; done`)
}

// staysUntouched checks that do changes no byte of the user's repository.
func (p promoter) staysUntouched(do func()) {
	p.Helper()
	files, before := p.sh("find . -type f | sort"), p.fingerprint()
	do()
	if p.fingerprint() != before {
		p.Errorf("the repository has changed. It held:\n%s\nand holds:\n%s", files, p.sh("find . -type f | sort"))
	}
}

// promotion is one object of `forge promote --json`.
type promotion struct {
	Number                                                               int
	Kind, Title, Status, Reason, URL, Basis, Repo, Branch, Base, HeadSha string
	Commits                                                              []string
	Warnings                                                             []struct{ Kind, Path string }
	Conflicts                                                            bool
}

// promotes runs a promotion of one item, which must succeed.
func (p promoter) promotes(args ...string) promotion {
	p.Helper()
	results := decode[promotion](p.forge(slices.Concat([]string{"promote", "--json"}, args)...).exits(0))
	if len(results) != 1 {
		p.Fatalf("%d results, want 1: %+v", len(results), results)
	}
	return results[0]
}
