package deliver

import (
	"strings"
	"testing"

	"forge/internal/testenv"
	"forge/pkg/internal/git"
	"forge/pkg/internal/protocol/guestapi"
	"forge/pkg/internal/workstation/workspace/repotest"
)

func TestWhatAnAgentLeavesReachesTheRightBranch(t *testing.T) {
	const commit = "add() { echo $1 > $1; git add $1; git commit -qm $1; }; "
	const withPR = commit + "add first; git push -q origin HEAD; "
	for name, c := range map[string]struct {
		before, agent string
		hasPR         bool
		// want lists the forge's branches, each with the subjects of its commits.
		want []string
	}{
		"nothing":                 {agent: "true", want: []string{"main: first"}},
		"loose files":             {agent: "echo x > x; printf 'exit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/*", want: []string{"main: first", "own: # Subject first"}},
		"a commit on the base":    {agent: "git switch -q main; add x", want: []string{"main: first", "own: x first"}},
		"a detached commit":       {agent: "git switch -q --detach; add x", want: []string{"main: first", "own: x first"}},
		"more on a pushed branch": {agent: "git switch -qc topic; add x; git push -q origin HEAD; add y", want: []string{"main: first", "topic: y x first"}},
		"an amended push":         {agent: "add x; git push -q origin HEAD; git commit -q --amend -m y", want: []string{"main: first", "own: y first"}},
		"a repository inside":     {agent: "git clone -q ../forge inner", want: []string{"main: first"}},
		"a PR left elsewhere":     {before: withPR + "git switch -qc other; echo x > scrap", agent: "git stash pop || git cat-file -e $(git branch --list 'set-aside-*' | xargs):scrap; test ! -e scrap; add y", hasPR: true, want: []string{"main: first", "own: y first first"}},
		"a PR that the user moved": {
			before: withPR + "add user; git push -q origin HEAD; git reset -q --hard HEAD~", agent: "add y", hasPR: true, want: []string{"main: first", "own: y user first first"},
		},
		"a PR that the agent abandons": {before: withPR, agent: "git reset -q --hard main", hasPR: true, want: []string{"main: first", "own: first first"}},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.IsolateGit(t)
			root := repotest.Dir{T: t, Path: t.TempDir()}
			forge, work := root.Repo("forge"), root.Sub("work")
			work.Sh("git clone -q ../forge .; git switch -qc own; mkdir -p .git/hooks; " + c.before)
			repo := git.Runner{Dir: work.Path}
			delivery := guestapi.Delivery{Start: forge.Sh("git rev-parse main"), Base: "main", Branch: "own", HasPR: c.hasPR, Subject: "# Subject"}
			repotest.Check(t, Enter(t.Context(), repo, delivery))
			work.Sh(commit + c.agent)
			repotest.Check(t, Finish(t.Context(), repo, delivery))
			forge.Expect(`for b in $(git branch --format='%(refname:short)'); do echo $b: $(git log --format=%s $b); done`, c.want...)
		})
	}
}

func TestAConflictIsDeliveredOnlyOnceItIsResolved(t *testing.T) {
	testenv.IsolateGit(t)
	root := repotest.Dir{T: t, Path: t.TempDir()}
	forge, work := root.Repo("forge"), root.Sub("work")
	work.Sh(`git clone -q ../forge .; echo theirs > a.txt; git commit -qam theirs; git switch -qc own HEAD~; echo ours > a.txt; git commit -qam ours; ! git merge -q main`)
	delivery := guestapi.Delivery{Start: forge.Sh("git rev-parse main"), Base: "main", Branch: "own", Subject: "Merge"}
	if err := Finish(t.Context(), git.Runner{Dir: work.Path}, delivery); err == nil || !strings.Contains(err.Error(), "a.txt") {
		t.Errorf("a conflict gives %v", err)
	}
	work.Sh("echo both > a.txt")
	repotest.Check(t, Finish(t.Context(), git.Runner{Dir: work.Path}, delivery))
	forge.Expect("git show own:a.txt", "both")
}
