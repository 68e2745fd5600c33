package checkpoint_test

import (
	"testing"

	"forge/pkg/api/guestapi"
	"forge/pkg/guest/checkpoint"
	"forge/pkg/guest/userrefs"
	"forge/pkg/model"
	"forge/pkg/workstation/workspace/repotest"
)

func TestTheUsersRefsAreNotTheAgentsWork(t *testing.T) {
	s := begin(t)
	tip := s.Forge.Sh(`git update-ref refs/heads/trunk "$(git commit-tree -p main -m trunk 'main^{tree}')"; git rev-parse trunk`)
	refs := guestapi.UserRefs{
		Branches: []model.UserBranch{{Name: "trunk", Commit: tip}},
		Tags:     &model.Tags{List: []byte(tip + " refs/tags/v1\n")},
	}
	repotest.Check(t, userrefs.Update(t.Context(), guestapi.RefsRequest{Dir: s.Path, Refs: refs}, s.Forge.Path))
	s.Sh("git merge -q v1")
	withUsers := func(request *guestapi.SaveRequest) { request.Users = []string{tip} }
	if saved := s.saveWith(withUsers); saved.Commit != "" {
		t.Fatalf("saved %+v", saved)
	}
	s.Sh("git tag -f v1 HEAD~")
	if saved := s.saveWith(withUsers); saved.Tags != 1 {
		t.Fatalf("with a tag that the agent has moved, saved %+v", saved)
	}
}

func TestTheAgentsTagsAreRestoredOverTheUsersLaterOnes(t *testing.T) {
	s := begin(t)
	s.Sh("git tag v1/rc; git tag v2; git commit -qm Work --allow-empty; git tag v3")
	s.save()

	fresh := s.Again(s.top)
	var list string
	for _, name := range []string{"v1", "v2/final", "v3", "v4"} {
		list += fresh.Sh("git rev-parse HEAD") + " refs/tags/" + name + "\n"
	}
	refs := guestapi.UserRefs{Tags: &model.Tags{List: []byte(list)}}
	repotest.Check(t, userrefs.Update(t.Context(), guestapi.RefsRequest{Dir: fresh.Path, Refs: refs}, s.Forge.Path))
	repotest.Check(t, checkpoint.Restore(t.Context(), guestapi.RestoreRequest{Dir: fresh.Path, Saved: s.last}, s.Forge.Path))
	const look = "git tag; git tag --points-at HEAD"
	if got := fresh.Sh(look); got != "v1/rc\nv2\nv3\nv4\nv3" {
		t.Fatalf("the tags, and then those at HEAD:\n%s", got)
	}
}
