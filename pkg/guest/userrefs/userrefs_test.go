package userrefs_test

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
	"forge/pkg/api/guestapi"
	"forge/pkg/git"
	"forge/pkg/guest/userrefs"
	"forge/pkg/model"
	"forge/pkg/workstation/workspace/repotest"
)

func TestMain(m *testing.M) {
	testenv.Seed(15)
	repotest.Run(m)
}

func TestOnlyBranchesThatTheAgentLeftAloneFollow(t *testing.T) {
	forge := repotest.Temp(t).Repo("forge")
	forge.Sh("for b in ahead behind checked-out deleted gone rewritten; do git branch $b; done; git clone -q . ../work; git -C ../work branch -m agent")
	work, old := forge.Sub("../work"), forge.Sh("git rev-parse HEAD")
	work.Sh(`for b in ahead behind checked-out gone rewritten; do git branch $b origin/$b; done; git branch new/x
		git switch -q ahead; git commit -qm mine --allow-empty; git switch -q checked-out`)
	forge.Sh(`git commit -qm middle --allow-empty; git commit -qm newer --allow-empty
		for b in ahead behind checked-out new; do git branch -f $b; done; git branch -f rewritten "$(git commit-tree -m other 'HEAD^{tree}')"`)
	newer := forge.Sh("git rev-parse HEAD")
	refs := guestapi.UserRefs{Default: "behind", Branches: []model.UserBranch{
		{Name: "ahead", Commit: newer, Was: old},
		{Name: "behind", Commit: newer, Was: forge.Sh("git rev-parse HEAD~")},
		{Name: "checked-out", Commit: newer, Was: old},
		{Name: "deleted", Commit: old, Was: old},
		{Name: "gone", Was: old},
		{Name: "main", Commit: newer},
		{Name: "new", Commit: newer},
		{Name: "rewritten", Commit: forge.Sh("git rev-parse rewritten"), Was: old},
	}}
	repotest.Check(t, userrefs.Update(t.Context(), guestapi.RefsRequest{Dir: work.Path, Refs: refs}, forge.Path))
	work.Expect("git for-each-ref --format='%(refname:lstrip=2) %(subject)' refs/heads",
		"agent first", "ahead mine", "behind newer", "checked-out first", "main newer", "new/x first", "rewritten other")
	work.Expect("git for-each-ref --format='%(refname:lstrip=3) %(subject)' refs/remotes; git status --porcelain",
		"HEAD newer", "ahead newer", "behind newer", "checked-out newer", "deleted first", "main newer", "new newer", "rewritten other")
}

func TestTheUsersTagsFollowAndTheAgentsStay(t *testing.T) {
	top := repotest.Temp(t)
	rapid.Check(t, func(t *rapid.T) {
		work := top.Fresh(t).Repo("work")
		repo := git.Runner{Dir: work.Path}
		ids := strings.Fields(work.Sh("git rev-parse HEAD; for m in a b; do git commit-tree -m $m 'HEAD^{tree}'; done"))
		// The last commit is the agent's, and the sandbox lacks the one that the tag "absent" is on.
		draw := func(label string) (userrefs.Tags, *model.Tags) {
			names := rapid.SampledFrom([]string{"refs/tags/v1", "refs/tags/v1/final", "refs/tags/mine", "refs/tags/é\u00a0x"})
			tags := userrefs.Tags(rapid.MapOf(names, rapid.SampledFrom(ids[:2])).Draw(t, label))
			if tags["refs/tags/v1"] != "" {
				delete(tags, "refs/tags/v1/final")
			}
			list := strings.Repeat("1", 40) + " refs/tags/absent\n"
			for name, id := range tags {
				list += id + " " + name + "\n"
			}
			return tags, &model.Tags{List: []byte(list)}
		}
		expect := func(want userrefs.Tags) {
			got := userrefs.Tags{}
			for _, line := range git.Lines(work.Sh("git for-each-ref --format='%(objectname) %(refname)' refs/tags")) {
				id, name, _ := strings.Cut(line, " ")
				got[name] = id
			}
			if !maps.Equal(got, want) {
				t.Fatalf("the tags are %v, want %v", got, want)
			}
		}
		first, sent := draw("first")
		repotest.Check(t, userrefs.Create(t.Context(), repo, guestapi.UserRefs{Tags: sent}, "agent", ids[0]))
		expect(first)
		work.Sh(`git tag -f mine "$1"`, ids[2])
		second, sent := draw("second")
		repotest.Check(t, userrefs.Update(t.Context(), guestapi.RefsRequest{Dir: work.Path, Refs: guestapi.UserRefs{Tags: sent}}, ""))
		if given := userrefs.Given(filepath.Join(work.Path, ".git")); !maps.Equal(given, second) {
			t.Fatalf("the user's tags are taken to be %v", given)
		}
		second["refs/tags/mine"] = ids[2]
		expect(second)
	})
}
