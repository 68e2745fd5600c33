package gateway

import (
	"fmt"
	"testing"

	"forge/pkg/git/gitwire"
	"forge/pkg/model"
)

func TestOfTheUsersRefsOnlyThoseThatAreKeptUpToDateAreOffered(t *testing.T) {
	offer := gitwire.Advertisement{Capabilities: []string{"ofs-delta", "symref=HEAD:refs/heads/earlier"}, Refs: []gitwire.Ref{
		{Name: "HEAD", ID: "stale"},
		{Name: "refs/heads/agent/a", ID: "work"},
		{Name: "refs/heads/earlier", ID: "stale"},
		{Name: "refs/heads/main", ID: "stale"},
		{Name: "refs/heads/main-local", ID: "true"},
		{Name: "refs/heads/topic", ID: "base"},
		{Name: "refs/tags/v1", ID: "stale"},
	}}
	all := []model.Branch{{Name: "earlier"}, {Name: "main"}, {Name: "main-local"}, {Name: "topic"}, {Name: "lost"}}
	user := UserBranches{Default: "main", Shown: []ShownBranch{{"topic", "topic"}, {"main", "main-local"}, {"lost", "lost"}}}
	const want = "{[{HEAD true} {refs/heads/agent/a work} {refs/heads/main true} {refs/heads/topic base}] [ofs-delta symref=HEAD:refs/heads/main]}"
	if got := fmt.Sprint(user.present(offer, all)); got != want {
		t.Errorf("the offer is %s", got)
	}
	if got := fmt.Sprint(UserBranches{}.present(offer, all).Refs); got != "[{refs/heads/agent/a work}]" {
		t.Errorf("with none to show, the offer is %s", got)
	}
	if got := user.inForge("main"); got != "main-local" {
		t.Errorf("a PR into main goes into %s", got)
	}
}
