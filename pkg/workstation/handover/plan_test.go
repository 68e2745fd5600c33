package handover

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
	"forge/pkg/workstation/proposal"
	"forge/pkg/workstation/workspace"
	"forge/pkg/workstation/workspace/repotest"
)

func TestMain(m *testing.M) {
	testenv.Seed(12)
	repotest.Run(m)
}

// verbs are for scripts. The branch pr is the PR, mine is the other side, and since is where they parted.
const verbs = `add() { echo "${2:-$1}" > $1; git add $1; git commit -qm $1; }
agent() { git switch -q pr; }; user() { git switch -q mine; }
rebase() { git switch -q main; add newer; git switch -q $1; git rebase -q main; }
`

const begin = verbs + `git init -qb main; add first; git switch -qc pr; add work; git branch mine; git tag since`

// prepare runs script, and plans to put the branch mine on the branch pr.
func prepare(dir repotest.Dir, script string, adjust func(*proposal.Proposal, *Commits)) (*Plan, error) {
	ctx := context.Background()
	dir.Fixture(begin)
	ids := strings.Fields(dir.Sh(verbs + script + "\ngit rev-parse main pr mine since"))
	repo, err := workspace.Open(ctx, dir.Path)
	repotest.Check(dir.T, err)
	scratch, err := repo.Scratch(ctx)
	repotest.Check(dir.T, err)
	defer func() { _ = scratch.Close() }()
	pull, commits := &proposal.Proposal{}, Commits{Tip: ids[2], Since: ids[3], Name: "mine"}
	pull.ID, pull.BaseID, pull.HeadID = 1, ids[0], ids[1]
	adjust(pull, &commits)
	before := dir.Contents(true)
	plan, err := Prepare(ctx, scratch, pull, commits)
	repotest.Same(dir.T, dir.Contents(true), before)
	if err == nil {
		dir.Sh(`cp -rn "$1"/objects .git; git branch result "$2"`, scratch.Git.Dir, plan.New)
	}
	return plan, err
}

func TestNeitherSidesWorkIsOverwritten(t *testing.T) {
	for name, c := range map[string]struct {
		script  string
		gitHub  bool
		method  Method
		files   string
		added   int
		removed int
		// conflict is a part of the error.
		conflict string
		refusal  string
	}{
		"nothing new":          {script: "agent; add more", method: Nothing, files: "first more work"},
		"a step back":          {script: "user; git reset -q --hard main", method: Nothing, files: "first work"},
		"only the user":        {script: "user; add one; add two", method: FastForward, files: "first one two work", added: 2},
		"both":                 {script: "agent; add more; user; add one", method: Merge, files: "first more one work", added: 2},
		"the same lines":       {script: "agent; add work a; user; add work b", conflict: "same lines in work"},
		"the agent rebased":    {script: "rebase pr; user; add one", method: Pick, files: "first newer one work", added: 1},
		"the agent took out":   {script: "agent; git reset -q --hard main; add other; user; add one", method: Pick, files: "first one other", added: 1},
		"it took out the last": {script: "add secret; git tag -f since >/dev/null; git branch -f mine; git reset -q --hard HEAD^; user; add one", method: Pick, files: "first one work", added: 1},
		"a reset to main":      {script: "git switch -q main; add newer; git branch -f mine", refusal: "would empty #1"},
		"it has them":          {script: "user; add one; rebase pr; git cherry-pick mine >/dev/null", method: Nothing, files: "first newer one work"},
		"a rebased conflict":   {script: "rebase pr; add work a; user; add work b", conflict: "same lines in work"},
		"a merge to pick":      {script: "rebase pr; user; git merge -q --no-edit main", conflict: "rewritten"},
		"the user rebased":     {script: "rebase mine", method: Replace, files: "first newer work", added: 1, removed: 1},
		"that, and more":       {script: "rebase mine; agent; add more", conflict: "rewritten"},
		"the user has both":    {script: "rebase mine; agent; add more; user; git merge -q --no-edit pr", method: FastForward, files: "first more newer work", added: 2},
		"a colleague's":        {script: "user; add one; rebase pr; add work mended", gitHub: true, method: Merge, files: "first newer one work", added: 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := repotest.Temp(t)
			plan, err := prepare(dir, c.script, func(_ *proposal.Proposal, commits *Commits) { commits.FromGitHub = c.gitHub })
			if c.refusal != "" {
				if err == nil || !strings.Contains(err.Error(), c.refusal) {
					t.Fatalf("the error is %v, want %q", err, c.refusal)
				}
				return
			}
			if c.conflict != "" {
				if conflict, is := errors.AsType[*Conflict](err); !is || !strings.Contains(conflict.Error(), c.conflict) {
					t.Fatalf("the error is %v, want %q", err, c.conflict)
				}
				return
			}
			repotest.Check(t, err)
			if plan.Method != c.method || len(plan.Added) != c.added || len(plan.Removed) != c.removed {
				t.Errorf("method %d adds %v and removes %v", plan.Method, plan.Added, plan.Removed)
			}
			dir.Expect("git ls-tree --name-only result | xargs", c.files)
			if c.gitHub {
				dir.Expect("git merge-base --is-ancestor mine result; git show result:work", "mended")
			}
		})
	}
}

func TestASessionWithoutHistoryGetsNone(t *testing.T) {
	t.Parallel()
	const standIn = `git switch -q main; git branch old; add second; git branch -f mine; git tag real
		root=$(git commit-tree -m stand-in main^{tree}); git tag root $root; git switch -qC pr $root; add work
		user; git cherry-pick pr >/dev/null; git tag -f since >/dev/null; git branch -f main root; add one; `
	run := func(script string) (repotest.Dir, *Plan, error) {
		dir := repotest.Temp(t)
		plan, err := prepare(dir, "export GIT_AUTHOR_DATE='1 Jan 2020 0:0' GIT_COMMITTER_DATE='1 Jan 2020 0:0'\n"+standIn+script,
			func(pull *proposal.Proposal, _ *Commits) {
				pull.StandIns = map[string]string{pull.BaseID: dir.Sh("git rev-parse real")}
			})
		return dir, plan, err
	}
	dir, plan, err := run("")
	repotest.Check(t, err)
	dir.Expect("git log --format=%s result | xargs; git diff result mine", "one work stand-in")
	if plan.Method != FastForward || plan.Twins[plan.New] != dir.Sh("git rev-parse mine") {
		t.Errorf("method %d, with the twins %v", plan.Method, plan.Twins)
	}
	if _, _, err := run("git switch -q old; add side; user; git merge -q --no-edit old"); err == nil || !strings.Contains(err.Error(), "has no history") {
		t.Errorf("a merge of old history gives %v", err)
	}
}

func TestEveryFileOfBothSidesArrivesOrNothingDoes(t *testing.T) {
	t.Parallel()
	root := repotest.Temp(t)
	rapid.Check(t, func(t *rapid.T) {
		script, want := "", []string{"first", "work"}
		for i, step := range rapid.SliceOfN(rapid.SampledFrom([]string{"agent", "user", "agent amends", "user amends"}), 1, 5).Draw(t, "steps") {
			who, how, _ := strings.Cut(step, " ")
			file := fmt.Sprint("x", i)
			if want = append(want, file); how == "" {
				script += who + "; add " + file + "\n"
			} else {
				script += fmt.Sprintf("%s; touch %s; git add .; git commit -q --amend --no-edit\n", who, file)
			}
		}
		dir := root.Fresh(t)
		_, err := prepare(dir, script, func(*proposal.Proposal, *Commits) {})
		// Only a rewrite of the user's, beside any step of the agent's, cannot be joined.
		if _, refused := errors.AsType[*Conflict](err); refused && strings.Contains(script, "user; touch") && strings.Contains(script, "agent") {
			return
		}
		repotest.Check(t, err)
		dir.Expect("git ls-tree --name-only result", want...)
	})
}

func TestABranchIsKnownUntilItsNameIsUsedAgain(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]struct{ known, unsynced bool }{
		"":                               {known: true},
		"add one":                        {known: true, unsynced: true},
		"git commit -q --amend -m other": {known: true, unsynced: true},
		"add one; git switch -q main":    {unsynced: true},
		"git switch -qc other; add one":  {},
		"git switch -q main; git branch -qD mine; git switch -qc mine; add one": {},
	} {
		dir := repotest.Temp(t)
		dir.Fixture(begin)
		since := dir.Sh(verbs + "user; " + script + "\ngit rev-parse since")
		repo, err := workspace.Open(t.Context(), dir.Path)
		repotest.Check(t, err)
		branches := Branches{Repo: repo, State: t.TempDir()}
		repotest.Check(t, branches.Record(Branch{Name: "mine", Session: "otter", Pull: 1, Since: since}))
		current, err := branches.Current(t.Context())
		repotest.Check(t, err)
		lines, err := branches.Unsynced(t.Context(), "otter")
		repotest.Check(t, err)
		if (current.Pull == 1) != want.known || (len(lines) == 1) != want.unsynced {
			t.Errorf("after %q the branch is %+v, with %q", script, current, lines)
		}
	}
}

func TestNoCommitOfAnAgentsBecomesTheUsers(t *testing.T) {
	const later = "export GIT_AUTHOR_DATE='1 Jan 2040 0:0'; "
	for script, want := range map[string]string{
		"user; add one":        "one",
		"rebase mine; add one": "(work) one",
		"user; git commit -q --amend -m reworded; add one":                              "(reworded) one",
		"git switch -qc other main; add theirs; user; git merge -q -m merge other":      "(theirs) merge",
		"git switch -qc other main; add theirs; user; git cherry-pick other >/dev/null": "(theirs)",
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			dir := repotest.Temp(t)
			plan, err := prepare(dir, later+script, func(_ *proposal.Proposal, commits *Commits) {
				commits.Checkouts = append(strings.Fields(dir.Sh("git rev-parse -q --verify other || true")), strings.Repeat("1", 40))
			})
			repotest.Check(t, err)
			var got []string
			for _, added := range plan.Added {
				if added.Reused {
					added.Subject = "(" + added.Subject + ")"
				}
				got = append(got, added.Subject)
			}
			if strings.Join(got, " ") != want {
				t.Errorf("the commits are %q, want %q", got, want)
			}
		})
	}
}

func TestABaseWithoutHistoryGetsNoNewerCommits(t *testing.T) {
	for script, refused := range map[string]bool{
		"git switch -q main; add newer; user; add one":                     false,
		"git branch -f main pr; user; add one":                             false,
		"rebase mine":                                                      true,
		"git switch -q main; add newer; user; git merge -q --no-edit main": true,
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			dir := repotest.Temp(t)
			dir.Fixture(begin)
			ids := strings.Fields(dir.Sh(verbs + "git commit-tree -m stand-in main^{tree}; git rev-parse main since; " + script + "; git rev-parse main"))
			repo, err := workspace.Open(t.Context(), dir.Path)
			repotest.Check(t, err)
			scratch, err := repo.Scratch(t.Context())
			repotest.Check(t, err)
			defer func() { _ = scratch.Close() }()
			pull := &proposal.Proposal{}
			pull.BaseID, pull.StandIns = ids[0], map[string]string{ids[0]: ids[1]}
			sync := Sync{Branches: Branches{Repo: repo}, Branch: Branch{Since: ids[2]}, Scratch: scratch}
			if err := sync.checkBase(t.Context(), pull, ids[3:]); (err != nil) != refused {
				t.Errorf("the error is %v", err)
			}
		})
	}
}
