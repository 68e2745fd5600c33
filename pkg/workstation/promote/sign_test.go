package promote

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"forge/pkg/api"
	"forge/pkg/workstation/github/fakegithub"
	"forge/pkg/workstation/workspace/repotest"
)

// These make a key beside the user's clone, and write to ../signing the settings that sign with it and check it.
const (
	sshKey = `ssh-keygen -qt ed25519 -N '' -f ../key; echo "user@example.com $(cat ../key.pub)" > ../signers
		put() { git config -f ../signing "$@"; }
		put gpg.format ssh; put user.signingkey "$PWD/../key"; put gpg.ssh.allowedSignersFile "$PWD/../signers"`
	// The program finds the key by the committer.
	openPGPKey = `mkdir -m 700 ../gnupg; printf '#!/bin/sh\nexec gpg --homedir %s "$@"\n' "$PWD/../gnupg" > ../gpg; chmod +x ../gpg
		../gpg -q --batch --passphrase '' --quick-generate-key 'user <user@example.com>' ed25519 sign never
		git config -f ../signing gpg.program "$PWD/../gpg"`
	x509Key = `mkdir -m 700 ../gnupg; printf '#!/bin/sh\nexec gpgsm --homedir %s "$@"\n' "$PWD/../gnupg" > ../gpgsm; chmod +x ../gpgsm
		printf '%s\n' 'Key-Type: RSA' 'Key-Length: 2048' 'Key-Usage: sign,cert' 'Serial: random' 'Name-DN: CN=user' 'Name-Email: user@example.com' %no-protection > ../request
		echo | ../gpgsm -q --batch --pinentry-mode loopback --passphrase-fd 0 --generate-key -o ../certificate ../request; ../gpgsm -q --import ../certificate
		../gpgsm --with-colons -K | awk -F: '$1 == "fpr" { print $10, "S relax" }' > ../gnupg/trustlist.txt
		echo disable-crl-checks > ../gnupg/gpgsm.conf; gpgconf --homedir ../gnupg --reload gpg-agent
		put() { git config -f ../signing "$@"; }
		put gpg.format x509; put gpg.x509.program "$PWD/../gpgsm"; put user.signingkey user@example.com`
)

// signs turns signing on, by settings that apply only in the user's clone.
func (w *world) signs(key string) {
	w.Helper()
	w.Cleanup(func() { w.user.Sh("[ ! -d ../gnupg ] || gpgconf --homedir ../gnupg --kill all") })
	w.user.Sh(key + `
		git config -f ../signing commit.gpgsign yes; git config 'includeIf.gitdir:user/.git.path' ../../signing`)
}

// verifies has git check the signature of each commit that the PR's branch has beyond a base, and counts them.
func (w *world) verifies(base string, count int) {
	w.Helper()
	w.github.Expect(fmt.Sprintf(`for id in $(git rev-list %s..%s); do git -c include.path=%q verify-commit $id; git log -1 --format=%%ce $id; done`,
		base, branch, filepath.Join(w.user.Path, "..", "signing")), strings.Fields(strings.Repeat("user@example.com ", count))...)
}

// contents prints all of a history's bytes but its ids, committers and signatures.
const contents = `for id in $(git rev-list --topo-order "$1"); do
	git cat-file commit $id | LC_ALL=C sed -e '1,/^$/{/^committer /d; /^gpgsig /d; /^ /d; s/^parent .*/parent/;}'; echo .; done`

func TestSigningKeepsTreesMessagesAndAuthors(t *testing.T) {
	for format, key := range map[string]string{"ssh": sshKey, "openpgp": openPGPKey, "x509": x509Key} {
		t.Run(format, func(t *testing.T) {
			w := newWorld(t)
			w.signs(key)
			w.user.Sh("git config i18n.commitEncoding EUC-JP; git config commit.cleanup strip")
			commits(w.agent, "one")
			w.agent.Sh(`git switch -qc side base
				GIT_AUTHOR_NAME=$(printf 'Ren\351') GIT_AUTHOR_DATE='@1 -0330' git -c i18n.commitEncoding=ISO-8859-1 commit -q --allow-empty -m "$(printf 'Caf\351')"
				git commit -q --allow-empty --allow-empty-message -m ''
				git reset -q $(printf '\n# Kept  \r\n\n\nparent x\n no end' | git commit-tree -p HEAD HEAD^{tree})
				git switch -q main; git merge -q --no-edit side`)
			untouched := w.user.Contents(true)
			sent := w.promotes(Options{}, "sign 5 commits as user <user@example.com>", "is signed as")
			repotest.Same(t, w.user.Contents(true), untouched)
			w.verifies("main", 5)
			w.equal("what was signed", w.github.Sh(contents, branch), w.agent.Sh(contents, "HEAD"))
			w.github.Expect("git rev-parse "+branch, sent.HeadSHA)
			w.equal("the last ids", fmt.Sprint(sent.Signed[4], sent.Commits[4]), fmt.Sprint(Signed{w.details.HeadID, sent.HeadSHA}, sent.HeadSHA))
		})
	}
}

func TestSigningAnUpdateExtendsTheSignedCommits(t *testing.T) {
	w := newWorld(t)
	commits(w.user, "mine")
	w.signs(sshKey)
	w.agent.Sh("git pull -q ../user; git branch -f base")
	commits(w.agent, "one")
	first := w.promotes(Options{}, "sign 1 commit")
	w.github.Expect("git rev-parse "+branch+"~", w.details.BaseID)

	// The colleague's commit comes into the forge as a twin, beside one that the agent has made meanwhile.
	theirs := w.colleaguePushes(branch, "theirs")
	twin := w.agent.Sh("git fetch -q origin " + branch + "; git switch -qc side; git cherry-pick FETCH_HEAD >&2; git rev-parse HEAD; git switch -q main")
	commits(w.agent, "two")
	w.refuses(Options{}, "someone else has pushed")
	w.agent.Sh("git merge -q --no-edit side")
	w.details.Review.Promotion.Twins[twin] = theirs
	second := w.promotes(Options{}, "sign 2 commits", "as a fast-forward")
	w.github.Expect("git rev-parse "+branch+"^2 "+branch+"~2", theirs, first.HeadSHA)
	w.verifies(theirs, 2)

	w.user.Sh("git config commit.gpgsign false")
	commits(w.agent, "three")
	w.promotes(Options{}, "as a fast-forward from "+second.HeadSHA[:10])

	// Another PR that stands on these commits gets the same twins.
	w.user.Sh("git config --unset commit.gpgsign")
	w.details.Branches = []api.PromotedBranch{{ID: 2, Repo: w.name, Name: branch, Twins: w.details.Review.Promotion.Twins}}
	w.details.Review.Promotion = nil
	commits(w.agent, "four")
	w.promotes(Options{Branch: "stacked"}, "sign 1 commit")
	w.github.Expect("git rev-parse stacked~", w.github.Sh("git rev-parse "+branch))
}

func TestSigningKeepsTheUsersSignedCommitWhereItsParentsStay(t *testing.T) {
	w := newWorld(t)
	w.signs(sshKey)
	commits(w.user, "early")
	early := w.user.Sh("git rev-parse HEAD")
	// A signature that the agent has made up counts for nothing.
	w.agent.Sh(`git pull -q ../user
		git reset -q $(git cat-file commit HEAD | sed "s/^parent .*/parent $1/; s/^early$/forged/" | git hash-object -t commit -w --stdin)`, early)
	w.promotes(Options{DryRun: true}, "sign 1 commit")
	w.user.Sh("git pull -q ../agent; git reset -q --hard HEAD~")
	w.agent.Sh("git reset -q --hard HEAD~")
	commits(w.agent, "one")
	w.user.Sh("git pull -q ../agent")
	commits(w.user, "late")
	w.agent.Sh("git pull -q ../user")
	w.promotes(Options{}, "sign 2 commits")
	w.github.Expect("git rev-parse "+branch+"~2", early)

	// The user goes on from GitHub's branch, and the forge has a twin of that.
	w.user.Sh("git fetch -q origin " + branch + "; git reset -q --hard FETCH_HEAD")
	commits(w.user, "onTop")
	twin := w.agent.Sh("git fetch -q ../user; git cherry-pick FETCH_HEAD >&2; git rev-parse HEAD")
	w.details.Review.Promotion.Twins[twin] = w.user.Sh("git rev-parse HEAD")
	commits(w.agent, "two")
	w.promotes(Options{}, "sign 1 commit")
	w.github.Expect("git rev-parse "+branch+"~", w.user.Sh("git rev-parse HEAD"))
	w.verifies("main", 5)
}

func TestSigningLeavesACommitOfAnotherBranchOnGitHub(t *testing.T) {
	w := newWorld(t)
	w.signs(sshKey)
	w.github.Sh("git branch lib/next main")
	theirs := w.colleaguePushes("lib/next", "theirs")
	w.user.Sh("git fetch -q origin lib/next:refs/remotes/origin/lib/next")
	commits(w.agent, "one")
	w.agent.Sh("git pull -q --no-rebase --no-edit origin lib/next")
	w.colleaguePushes("lib/next", "later")
	w.promotes(Options{}, "sign 2 commits")
	w.github.Expect("git rev-parse "+branch+"^2", theirs)
}

func TestSigningOntoAnOutsidePR(t *testing.T) {
	w, fork := outsideWorld(t, "alice", true)
	w.signs(sshKey)
	repotest.Check(t, hub.ChangeRepo(w.details.Review.Onto.HeadRepo, func(repo *fakegithub.Repo) { repo.ReadOnly = true }))
	w.refuses(Options{Branch: "topic"}, "may not push", "Ask alice to allow edits by maintainers")
	repotest.Check(t, hub.ClosePull(w.name, 1))
	w.details.Review.Onto.Number = 2
	_, err := hub.OpenPull(w.name, fakegithub.Item{
		Author: "alice", Title: "Again", Head: "topic", HeadRepo: w.details.Review.Onto.HeadRepo, MaintainersMayPush: true,
	})
	repotest.Check(t, err)
	first := w.promotes(Options{Branch: "topic"}, "sign 1 commit")
	commits(w.agent, "two")
	second := w.promotes(Options{Branch: "topic"}, "sign 1 commit")
	fork.Expect("git rev-list -3 topic", second.HeadSHA, first.HeadSHA, w.details.BaseID)
}

func TestSigningWithoutHistory(t *testing.T) {
	w := newWorld(t)
	w.signs(sshKey)
	standIn := w.agent.Sh("git reset -q $(git commit-tree -m Root HEAD^{tree}); git branch -f base; git rev-parse HEAD")
	w.details.StandIns = map[string]string{standIn: w.user.Sh("git rev-parse HEAD")}
	for _, name := range []string{"one", "two"} {
		commits(w.agent, name)
		w.equal("the id in the forge", w.promotes(Options{}, "sign 1 commit").Signed[0].ReviewedSHA, w.details.HeadID)
	}
	w.verifies("main", 2)
}

func TestSigningWaitsForEveryConsent(t *testing.T) {
	w := newWorld(t)
	w.signs(sshKey + `; printf '#!/bin/sh\ntouch ../asked; exec ssh-keygen "$@"\n' > ../sign; chmod +x ../sign; put gpg.ssh.program ../sign`)
	w.agent.Sh("mkdir -p .github/workflows")
	commits(w.agent, ".github/workflows/ci.yml")
	planned := w.promotes(Options{DryRun: true}, "sign 1 commit")
	w.equal("a dry run's ids", fmt.Sprint(planned.Signed), fmt.Sprint([]Signed{{ReviewedSHA: w.details.HeadID}}))
	w.refuses(Options{}, "--allow-workflows")
	w.details.Standing.State = api.Unreviewed
	w.refuses(Options{AllowWorkflows: true}, "not approved")
	w.details.Objections = []api.Objection{{Standing: api.Standing{State: api.ChangesRequested, From: 2}, Commits: []string{w.details.HeadID}}}
	w.refuses(Options{AllowWorkflows: true, Yes: true}, "changes requested on #2")
	w.details.Objections = nil
	w.user.Sh("test ! -e ../asked")
	w.promotes(Options{AllowWorkflows: true, Yes: true})
	w.user.Sh("test -e ../asked")

	// The new commit goes up with another id even before it is signed.
	commits(w.agent, "two")
	w.details.Objections = []api.Objection{{Standing: api.Standing{State: api.Voided, From: 2}, Commits: []string{w.agent.Sh("git rev-parse HEAD")}}}
	w.refuses(Options{Yes: true}, "approval voided on #2")
}

func TestSigningThatFailsChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.signs(sshKey)
	commits(w.agent, "one")
	for setting, cause := range map[string]string{
		"user.signingkey missing":    "your git could not sign commit",
		"gpg.ssh.program no-program": "cannot run no-program",
		"commit.gpgsign perhaps":     "Set git's commit.gpgsign to true or false",
	} {
		w.user.Sh("cp ../signing ../sound; git config -f ../signing " + setting)
		w.refuses(Options{}, cause)
		w.user.Sh("mv ../sound ../signing")
	}
	// Git would take this byte for Latin-1, and convert it.
	w.agent.Sh(`git reset -q $({ git cat-file commit HEAD; printf '\351\n'; } | git hash-object -t commit -w --stdin)`)
	w.refuses(Options{}, "without changing its message", "make it afresh")
	w.agent.Sh("git commit -q --amend -m Afresh")
	w.promotes(Options{})
}

func TestSigningIsTheAdviceForARuleThatDemandsIt(t *testing.T) {
	w := newWorld(t)
	commits(w.agent, "one")
	repotest.Check(t, os.WriteFile(filepath.Join(w.github.Path, "hooks", "update"), []byte(`#!/bin/sh
git cat-file commit $3 | grep -q ^gpgsig && exit
printf '%s\n' "error: GH013: Repository rule violations found for $1." "- Commits must have verified signatures." >&2; exit 1
`), 0o700))
	w.fails(Options{}, "verified signatures", "git config commit.gpgsign true")
	w.signs(sshKey)
	w.promotes(Options{})
	w.verifies("main", 1)
}

func TestSigningKeepsTheTwinsOfAKilledRunsLatePush(t *testing.T) {
	w := newWorld(t)
	w.signs(sshKey)
	commits(w.agent, "one")
	w.promotes(Options{})
	commits(w.agent, "two")
	first, journal := w.github.Sh("git rev-parse "+branch), *w.details.Review.Promotion
	late := w.promotes(Options{}).HeadSHA
	// So things stand while that push is on its way.
	journal.Published, journal.Pushes, journal.Twins = false, []string{first, late}, maps.Clone(w.details.Review.Promotion.Twins)
	w.details.Review.Promotion = &journal
	w.github.Sh("git branch -f " + branch + " " + first)
	w.user.Sh("git config committer.name Later")
	w.onJournal = func() { w.github.Sh("git branch -f " + branch + " " + late) }
	w.fails(Options{}, "has just moved")
	w.equal("the head", w.promotes(Options{}, "push nothing").HeadSHA, late)
}
