package deliver

import (
	"strings"
	"testing"

	"forge/pkg/api/guestapi"
	"forge/pkg/git"
	"forge/pkg/workstation/workspace/repotest"
)

func TestMain(m *testing.M) { repotest.Run(m) }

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
			t.Parallel()
			root := repotest.Temp(t)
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
	t.Parallel()
	root := repotest.Temp(t)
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

func TestAnUnfinishedCommandIsConcludedOrNothingIsPushed(t *testing.T) {
	// The PR's branch has two commits, and the user's has one that conflicts with the first, or with both.
	const setUp = `git clone -q ../forge .; echo theirs | tee a.txt $1; git commit -qam theirs; git switch -qc own HEAD~
		echo ours > a.txt; git commit -qam one; echo ours > b.txt; git commit -qam two; git push -q origin own; `
	const resolve = "echo both > a.txt"
	for name, c := range map[string]struct {
		before, alsoConflicts, agent, failure string
		setAside                              bool
		// want is the subjects on the PR's branch, by first parents.
		want string
	}{
		"an unresolved merge":    {before: "git merge main", agent: "true", failure: "a.txt", want: "two one first"},
		"an unresolved rebase":   {before: "git rebase main", agent: "true", failure: "a.txt", want: "two one first"},
		"a resolved merge":       {before: "git merge main -m merged", agent: resolve, want: "merged two one first"},
		"a merge that adds none": {before: "git merge main -m merged", agent: "echo ours > a.txt", want: "merged two one first"},
		"a resolved rebase":      {before: "git rebase main", agent: resolve, want: "two one theirs first"},
		"a resolved cherry-pick": {before: "git cherry-pick main", agent: resolve, want: "theirs two one first"},
		"a second conflict":      {before: "git rebase main", alsoConflicts: "b.txt", agent: resolve, failure: "`git rebase` is unfinished", want: "two one first"},
		"the user's own merge":   {before: "git merge main", setAside: true, agent: "git grep -q '<<<' $(git branch --list 'set-aside-*'); touch new", want: "Subject two one first"},
		"the user's own rebase":  {before: "git rebase main", setAside: true, agent: "touch new", want: "Subject two one first"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := repotest.Temp(t)
			forge, work := root.Repo("forge"), root.Sub("work")
			work.Sh(setUp+"! "+c.before, c.alsoConflicts)
			repo := git.Runner{Dir: work.Path}
			delivery := guestapi.Delivery{Start: forge.Sh("git rev-parse main"), Base: "main", Branch: "own", HasPR: true, SetAside: c.setAside, Subject: "Subject"}
			repotest.Check(t, Enter(t.Context(), repo, delivery))
			work.Sh(c.agent)
			err := Finish(t.Context(), repo, delivery)
			if (err == nil) != (c.failure == "") || (err != nil && !strings.Contains(err.Error(), c.failure)) {
				t.Errorf("the delivery gives %v, want %q", err, c.failure)
			}
			forge.Expect("echo $(git log --first-parent --format=%s own); ! git grep '<<<' own", c.want)
		})
	}
}
