package e2e

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"testing"
)

// proposeChange ends an agent's script. It commits one file of its own, and leaves the rest as it is.
const proposeChange = `
	echo "$RANDOM$RANDOM" > proposed.txt; git add proposed.txt; git commit -qm Proposed proposed.txt; gh pr create --title Proposed --body B >&2`

// upstreamOfTwo makes ../upstream, with two commits and a file in each of two folders.
const upstreamOfTwo = `git init -q ../upstream; (cd ../upstream; git config uploadpack.allowFilter true; mkdir a b
	echo old > a/one; git add .; git commit -qm One; echo new > a/one; echo two > b/two; git add .; git commit -qm Two)
	`

// withSubmodules makes a repository whose submodule lib has a relative URL, and whose submodule absent is not checked out.
const withSubmodules = upstreamOfTwo + `git init -q; git submodule -q add ../upstream lib; git submodule -q add "$PWD/../upstream" absent
	git -C lib checkout -q HEAD~; git add .; git commit -qm Submodules; git submodule -q deinit -f absent
	`

func TestEveryKindOfRepositoryStartsASessionThatOpensAPR(t *testing.T) {
	t.Parallel()
	const (
		oneCommit = "git init -q; echo hello > README.md; git add .; git commit -qm First\n"
		listFiles = "git ls-files -co | sort | xargs"
		editing   = oneCommit + `echo edit >> README.md; echo s > staged; git add staged; echo n > new; echo KEY=1 > .env; echo KEY= > .env.example`
	)
	for _, row := range []struct {
		name, folder, setUp, from, flag, look, sees, base string
		says                                              []string
	}{
		{name: "shallow clone", setUp: upstreamOfTwo + `git clone -q --depth 1 "file://$PWD/../upstream" .`, look: "cat a/one b/two | xargs", sees: "new two"},
		{name: "partial clone", setUp: upstreamOfTwo + `git clone -q --filter=blob:none --sparse "file://$PWD/../upstream" .`, look: "cat a/one b/two | xargs", sees: "new two"},
		{
			name: "sparse checkout", setUp: upstreamOfTwo + `git clone -q ../upstream .; git sparse-checkout set a; test ! -e b`,
			look: "git status --short; cat a/one b/two | xargs", sees: "new two",
		},
		{
			name: "linked worktree", setUp: oneCommit + "git worktree add -q -b side ../linked; cd ../linked; touch side; git add .; git commit -qm Side",
			from: "../linked", look: listFiles, sees: "README.md side", base: "side",
		},
		{name: "subfolder", setUp: oneCommit + "git switch -qc topic; mkdir -p a/b; touch a/b/c", from: "a/b", look: "ls; cd ../..; " + listFiles, sees: "c\nREADME.md a/b/c", base: "topic"},
		{name: "submodules", setUp: withSubmodules, look: "git status --short; cat lib/a/one; ls absent", sees: "old", says: []string{"not checked out here", "absent"}},
		{
			name: "git-lfs",
			setUp: `git init -q; echo '*.bin filter=lfs diff=lfs merge=lfs -text' > .gitattributes
				printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 8\n' 434728a410a78f56fc1b5899c3593436e61ab0c731e9072d95e96db290205e53 > data.bin
				git add .; git commit -qm Pointer; echo content > data.bin`,
			look: "git status --short; cut -c-7 data.bin | xargs", sees: "version oid sha size 8", says: []string{"stay pointers", "data.bin"},
		},
		{name: "no commit", setUp: "git init -q", look: "ls -A", sees: ".git"},
		{name: "one empty commit", setUp: "git init -q; git commit -qm Empty --allow-empty", look: "ls; git log --format=%s", sees: "Empty"},
		{name: "detached HEAD", setUp: upstreamOfTwo + "git clone -q ../upstream .; git checkout -q --detach HEAD~", look: "git log --format=%s", sees: "One", base: "detached-"},
		{name: "a dot in the folder's name", folder: "foo.bar", setUp: oneCommit, look: listFiles, sees: "README.md"},
		{name: "a space in the folder's name", folder: "two words", setUp: oneCommit, look: listFiles, sees: "README.md"},
		{
			name: "odd file names", setUp: oneCommit + `touch -- -rf 'a b' $'new\nline' $'\xff' '*'; git add .; git commit -qm Odd; touch ':(top)x' 'é"'`,
			look: "git ls-files -coz | tr -cd '\\0' | wc -c; git status --short | wc -l", sees: "8\n2",
		},
		{name: "a branch named as sessions' are", setUp: oneCommit + "git switch -qc agent", look: listFiles, sees: "README.md", base: "agent"},
		{name: "a branch with pattern characters", setUp: oneCommit + `git switch -qc 'wip/{é%20+"'`, look: listFiles, sees: "README.md", base: `wip/{é%20+"`},
		{
			name: "uncommitted work", setUp: editing, look: "git status --short | paste -sd,", sees: "M README.md,A  staged,?? .env.example,?? new",
			says: []string{"secrets stay behind: .env\n"},
		},
		{name: "--clean", setUp: editing, flag: "--clean", look: "git status --short; ls -A | xargs", sees: ".git README.md", says: []string{"5 uncommitted changes stay behind"}},
		{
			name: "a failing hook, signing and no identity",
			setUp: oneCommit + `printf '#!/bin/sh\nexit 1\n' > .git/hooks/pre-push; chmod +x .git/hooks/pre-push; touch new
				git config commit.gpgsign true; git config gpg.program false; git config user.useConfigOnly true`,
			look: listFiles + "; git config user.email", sees: "README.md new\nagent@forge.invalid",
		},
	} {
		t.Run(row.name, func(t *testing.T) {
			t.Parallel()
			u := common.inFolder(t, cmp.Or(row.folder, "project"))
			u.sh(row.setUp)
			if strings.Contains(row.name, "no identity") {
				u = u.with("GIT_CONFIG_GLOBAL=/dev/null")
			}
			before := u.fingerprint()
			ran := u.in(row.from).agent(row.look+proposeChange, strings.Fields(row.flag)...).exits(0, row.says...)
			equal(t, "what the agent sees", ran.out(), row.sees)
			if base := u.onlyPR().Base; !strings.HasPrefix(base, cmp.Or(row.base, "main")) {
				t.Errorf("the PR's base is %q", base)
			}
			equal(t, "the repository is unchanged, which", u.fingerprint() == before, true)
		})
	}
}

func (u *user) onlyPR() item {
	u.Helper()
	items := u.items()
	if len(items) != 1 || items[0].Kind != "pr" || items[0].State != "open" {
		u.Fatalf("want one open PR, and the list is %+v", items)
	}
	return items[0]
}

func TestTwoFoldersOfOneNameDoNotSeeEachOther(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"first", "second"} {
		u := common.inFolder(t, "api")
		u.sh("git init -q; touch " + name + "; git add .; git commit -qm " + name)
		equal(t, "what the agent sees", u.agent("git fetch -q; git log --all --format=%s; ls"+proposeChange).exits(0).out(), name+"\n"+name)
		equal(t, "the PR's number", u.onlyPR().Number, 1)
	}
}

func TestAHashInABranchWorksInPushesLinksAndPRs(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.sh("git switch -qc 'feat/x#1'")
	u.agent("git switch -qc 'fix/y#2'; git push -q"+proposeChange+"; git push -q; gh pr view").exits(0, "fix/y#2", "/pulls/1")
	pr := u.onlyPR()
	equal(t, "the base", pr.Base, "feat/x#1")
	link, err := url.Parse(pr.URL)
	must(t, err)
	equal(t, "the link is whole, which", link.Fragment == "" && strings.HasSuffix(link.Path, "/pulls/1"), true)
	equal(t, "what the PR adds", u.sh("git diff --name-only HEAD "+u.forge("checkout", "1").exits(0).out()), "proposed.txt")
}

func TestRewritingHistoryBetweenSessionsLeavesTheFirstPRIntact(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]struct{ before, rewrite string }{
		"amend":          {"git commit -qm Second --allow-empty", "touch rewritten; git add .; git commit -q --amend -m Rewritten"},
		"amend the root": {"true", "touch rewritten; git add .; git commit -q --amend -m Rewritten"},
		"rebase": {
			"git branch other; touch second; git add .; git commit -qm Second",
			"git switch -q other; touch rewritten; git add .; git commit -qm Rewritten; git rebase -q other main",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := common.inRepository(t)
			u.sh(row.before)
			u.agent(proposeChange).exits(0)
			first, old := u.onlyPR(), u.sh("git rev-parse HEAD")
			u.sh(row.rewrite)
			equal(t, "the second session's start", u.agent("git rev-parse HEAD"+proposeChange).exits(0).out(), u.sh("git rev-parse HEAD"))
			equal(t, "the first PR", u.items()[1], first)
			for number, start := range map[string]string{"1": old, "2": "HEAD"} {
				lacks(t, u.forge("review", number).exits(0, "proposed.txt").stdout, "README.md", "rewritten")
				equal(t, "what the PR adds", u.sh("git log --format=%s "+start+".."+u.forge("checkout", number).exits(0).out()), "Proposed")
			}
		})
	}
}

func TestWhatCannotWorkIsNamedBeforeAnythingStarts(t *testing.T) {
	t.Parallel()
	fresh := newInstall(t)
	u := fresh.inFolder(t, "project")
	u.sh("git init -q --object-format=sha256; git commit -qm First --allow-empty")
	u.agent("true").exits(125, "SHA-256", "git fast-export")
	u = fresh.inRepository(t)
	u.sh("git switch -qc other; echo a > README.md; git commit -qam A; git switch -q main; echo b > README.md; git commit -qam B; ! git merge other")
	u.agent("true").exits(125, "unfinished `git merge`", "README.md", "git merge --abort")
	equal(t, "supervisors' logs", u.sh(`find "$HOME" -name supervisor.log`), "")
}

// commitBulk commits small files in folders of 100, and one file of noise.
func (u *user) commitBulk(files, megabytes int) {
	u.Helper()
	u.sh(fmt.Sprintf(`git init -q; {
		printf 'commit refs/heads/main\ncommitter T <t@example.com> 0 +0000\ndata 4\nBulk\nM 644 inline noise\ndata %[2]d\n'; head -c %[2]d /dev/urandom
		awk 'BEGIN { for (i = 0; i < %[1]d; i++) printf "\nM 644 inline files/%%d/%%d\ndata <<E\n%%d\nE", i / 100, i, i; print "" }'
		} | git -c core.compression=0 fast-import --quiet --big-file-threshold=1m --depth=0; git reset -q --hard`, files, megabytes*1_000_000))
}

func TestALargeRepositoryIsCompleteWhenTheAgentStarts(t *testing.T) {
	t.Parallel()
	u := common.inFolder(t, "large")
	u.commitBulk(50000, 200)
	s := u.atTerminal("--agent", "shell", "--", "bash", "-euc",
		`echo "files $(find files -type f | wc -l), noise $(git hash-object noise), changes $(git status --short | wc -l)."`+proposeChange).exits(0)
	s.shows("copying your repository to the forge: ").shows("MB").shows("files 50000, noise " + u.sh("git rev-parse HEAD:noise") + ", changes 0.")
	equal(t, "the PR's base", u.onlyPR().Base, "main")
}

// The forge compares a PR with a base that has moved only when it is asked for that PR.
func TestAPRLosesTheCommitsThatItsBaseHasTaken(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.agent(`for name in taken left; do echo $name > $name.txt; git add .; git commit -qm $name; done; gh pr create --title Two --body B`).exits(0)
	u.sh("git merge -q --ff-only " + u.forge("checkout", "1").exits(0).out() + "~")
	equal(t, "the PR's files", u.agent("gh pr diff 1 --name-only").exits(0).out(), "left.txt")
}

func TestAPRKeepsItsDiffAndCanTakeUpABaseThatHasAdvanced(t *testing.T) {
	t.Parallel()
	u := common.inRepository(t)
	u.agent(proposeChange, "--name", "overtaken").exits(0)
	u.sh("echo mine > mine.txt; git add .; git commit -qm Mine")
	u.agent(`test -f mine.txt; [ "$(gh pr diff 1 --name-only)" = proposed.txt ]`+proposeChange+`; gh pr diff --name-only`).exits(0, "proposed.txt")
	merged := u.forge("resume", "overtaken", "--", "bash", "-euc", "git pull -q --no-rebase --no-edit origin main; test -f mine.txt; git push -q; gh pr diff --name-only")
	equal(t, "the PR's files", merged.exits(0).out(), "proposed.txt")
	lacks(t, u.forge("review", "2").exits(0, "proposed.txt").stdout, "mine.txt")
}
