package checkpoint_test

import (
	"testing"

	"forge/pkg/api/guestapi"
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
