package deliver

import (
	"errors"
	"strings"
	"testing"

	"forge/pkg/api/guestapi"
	"forge/pkg/git"
	"forge/pkg/model"
	"forge/pkg/workstation/workspace/repotest"
)

const takeVerbs = `add() { echo "${2:-$1}" > $1; git add $1; git commit -qm $1; }; `

// moved returns a checkout on the branch own, which user has then moved in the forge.
func moved(t *testing.T, user, agent string) (forge, work repotest.Dir, in model.Incoming) {
	root := repotest.Temp(t)
	forge, work = root.Repo("forge"), root.Sub("work")
	old := work.Sh(takeVerbs + "git clone -q ../forge .; git switch -qc own; add work; git push -qu origin own; git rev-parse HEAD")
	work.Sh(takeVerbs + agent)
	tip := forge.Sh(takeVerbs + "git switch -q own; " + user + "; git switch -q main; git rev-parse own")
	return forge, work, model.Incoming{Branch: "own", Tip: tip, Earlier: []string{old}}
}

func TestTheCheckoutTakesTheUsersCommitsAndKeepsTheAgentsWork(t *testing.T) {
	const amend = "echo mended > work; git commit -qa --amend -m mended"
	for name, c := range map[string]struct{ user, agent, log, status, command string }{
		"an idle agent":         {user: "add user", log: "user work first"},
		"uncommitted work":      {user: "add user", agent: "echo x > a.txt; git add a.txt; touch new", log: "user work first", status: "M a.txt ?? new"},
		"another branch":        {user: "add user", agent: "git switch -qc other", log: "user work first"},
		"a deleted branch":      {user: "add user", agent: "git switch -q main; git branch -qD own", log: "user work first"},
		"an unpushed commit":    {user: "add user", agent: "add more", log: "Merge more work first"},
		"a rewrite":             {user: amend, log: "mended first"},
		"a commit on a rewrite": {user: amend, agent: "add more", log: "more mended first"},
		"an edit in the way":    {user: "add work user", agent: "echo x > work", log: "work first", status: "M work", command: "git merge"},
		"an ignored file":       {user: "add user", agent: "mkdir -p .git/info; echo user > .git/info/exclude; echo x > user; add more", log: "more work first", command: "git merge"},
		"a conflict":            {user: "add work user", agent: "add work agent", log: "work work first", command: "git merge"},
		"one with a rewrite":    {user: amend, agent: "add work agent", log: "work work first", command: "git rebase --onto origin/own"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, work, in := moved(t, c.user, c.agent)
			command, err := Take(t.Context(), git.Runner{Dir: work.Path}, in)
			repotest.Check(t, err)
			if !strings.HasPrefix(command, c.command) || (command == "") != (c.command == "") {
				t.Errorf("the agent is left with %q, want %q", command, c.command)
			}
			work.Expect("git log --first-parent --format=%s own | cut -d' ' -f1 | xargs; echo $(git status -s) .", c.log, strings.TrimSpace(c.status+" ."))
		})
	}
}

func TestNoPushDropsCommitsThatTheBranchNeverTook(t *testing.T) {
	t.Parallel()
	forge, work, in := moved(t, "add work user", "add work agent")
	repo, delivery := git.Runner{Dir: work.Path}, guestapi.Delivery{Start: forge.Sh("git rev-parse main"), Branch: "own", HasPR: true}
	_, err := Take(t.Context(), repo, in)
	repotest.Check(t, errors.Join(err, Enter(t.Context(), repo, delivery)))
	if CheckPush(t.Context(), repo, "own", in.Tip, "HEAD") == nil || Finish(t.Context(), repo, delivery) == nil {
		t.Error("the agent's own commit may replace the user's")
	}
	forge.Expect("git rev-parse own", in.Tip)

	work.Sh("git reset -q --hard origin/own; git commit -q --amend -m reworded")
	repotest.Check(t, CheckPush(t.Context(), repo, "own", in.Tip, "HEAD"))
	repotest.Check(t, Finish(t.Context(), repo, delivery))
	forge.Expect("git log -1 --format=%s own", "reworded")
}

func TestAJobsLastPushJoinsCommitsThatCameInMeanwhile(t *testing.T) {
	t.Parallel()
	forge, work, in := moved(t, "add user", "add more; echo edit > a.txt")
	repo := git.Runner{Dir: work.Path}
	_, err := Take(t.Context(), repo, in)
	repotest.Check(t, err)
	repotest.Check(t, Finish(t.Context(), repo, guestapi.Delivery{Start: forge.Sh("git rev-parse main"), Branch: "own", HasPR: true, Subject: "Edit"}))
	forge.Expect("git show own:user own:more own:a.txt", "user", "more", "edit")
}

func TestABranchThatWasPushedUnderAnotherNameIsGuardedToo(t *testing.T) {
	t.Parallel()
	_, work, in := moved(t, "add user", "git branch -m local; add more")
	repo := git.Runner{Dir: work.Path}
	command, err := Take(t.Context(), repo, in)
	repotest.Check(t, err)
	if CheckPush(t.Context(), repo, "own", in.Tip, "HEAD") == nil {
		t.Error("the agent's own commit may replace the user's")
	}
	work.Expect(command+" >/dev/null; cat user more", "user", "more")
	repotest.Check(t, CheckPush(t.Context(), repo, "own", in.Tip, "HEAD"))
}
