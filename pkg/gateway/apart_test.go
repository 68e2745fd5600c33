package gateway

import (
	"context"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"forge/pkg/api/guestapi"
	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/gitea/giteatest"
	"forge/pkg/model"
	"forge/pkg/supervisor/store"
)

// sharedForge has issue #1, which a plan has filed, and PR #2, which is bob's. ann has pushed a branch, and opened nothing.
type sharedForge struct {
	t      *testing.T
	server *giteatest.Server
	repo   *gitea.Repository
}

var (
	mainID = strings.Repeat("1", 40)
	annID  = strings.Repeat("2", 40)
	bobID  = strings.Repeat("3", 40)
	oldID  = strings.Repeat("4", 40)
)

func newSharedForge(t *testing.T) sharedForge {
	t.Helper()
	f := sharedForge{t: t, server: giteatest.NewServer()}
	state, err := store.Open(filepath.Join(t.TempDir(), "state.db"))
	f.check(err)
	t.Cleanup(func() { _ = state.Close() })
	f.repo, err = f.server.Open(state, func(_ context.Context, _ string, do func() error) error { return do() }).EnsureRepository(t.Context(), "app")
	f.check(err)
	for branch, id := range map[model.Branch]string{
		{Name: "main"}: mainID, {Name: "old"}: oldID, {Name: "by-ann", Session: "ann"}: annID, {Name: "by-bob", Session: "bob"}: bobID,
	} {
		_, err := f.repo.ClaimBranch(branch)
		f.check(err)
		f.server.SetRef("app", gitwire.BranchPrefix+branch.Name, id)
	}
	f.as("plan", "").wants("POST "+guestapi.ItemsPath, `{"kind":"issue","title":"The task"}`, http.StatusOK, "The task")
	f.as("bob", "").wants("POST "+guestapi.ItemsPath, `{"kind":"pr","title":"Bob's way","head":"by-bob"}`, http.StatusOK, "by-bob")
	return f
}

func (f sharedForge) check(err error) {
	if f.t.Helper(); err != nil {
		f.t.Fatal(err)
	}
}

// sandboxOf makes a session's requests.
type sandboxOf struct {
	t       *testing.T
	session Session
}

func (f sharedForge) as(name string, apart model.Apart) sandboxOf {
	repo := func(context.Context) (*gitea.Repository, error) { return f.repo, nil }
	return sandboxOf{f.t, Session{
		Name: name, Apart: apart, Base: "main", Commit: mainID, Repository: repo, LFS: repo, Budget: NewMeter(nil, nil),
		UserBranches: func(*gitea.Repository) (UserBranches, error) {
			return UserBranches{Shown: []ShownBranch{{"main", "main"}}, Default: "main"}, nil
		},
		PageURL: func(path string) string { return path }, Changed: func(context.Context, *gitea.Repository, string) {},
		Opened: func(int64) {}, Ready: func() error { return nil }, Record: func(model.Event) {},
	}}
}

// ask takes a method and a path, as in "GET /".
func (s sandboxOf) ask(route, body string) (int, string) {
	method, path, _ := strings.Cut(route, " ")
	reply := httptest.NewRecorder()
	New(s.session).routes().ServeHTTP(reply, httptest.NewRequestWithContext(s.t.Context(), method, path, strings.NewReader(body)))
	return reply.Code, reply.Body.String()
}

func (s sandboxOf) wants(route, body string, status int, phrase string) string {
	s.t.Helper()
	code, reply := s.ask(route, body)
	if code != status || !strings.Contains(reply, phrase) {
		s.t.Errorf("as %s, apart %q: %s gave %d %q, want %d with %q", s.session.Name, s.session.Apart, route, code, reply, status, phrase)
	}
	return reply
}

const (
	someText = `{"body":"Some text"}`
	annsPull = `{"kind":"pr","title":"Ann's way","head":"by-ann"}`
)

// routesOf lists every route that names an item.
func routesOf(number string) []string {
	item := guestapi.ItemsPath + "/" + number
	return []string{
		"GET " + item, "GET " + item + "?with=remarks,sources,checks,commits,counts", "GET " + item + "/diff", "GET " + item + "/patch",
		"GET " + item + "/attachments/1", "PATCH " + item, "POST " + item + "/comments", "POST " + item + "/close",
	}
}

func TestASessionApartIsOfferedNoOtherSessionsRefs(t *testing.T) {
	f := newSharedForge(t)
	f.server.SetRef("app", CheckpointPrefix("ann")+"1", someID)
	for _, apart := range []model.Apart{"", model.ApartAsAttempt, model.ApartForEval} {
		ann := f.as("ann", apart)
		for _, path := range []string{guestapi.RepositoryPath, guestapi.CheckpointsPath} {
			for _, service := range []gitwire.Service{gitwire.UploadPack, gitwire.ReceivePack} {
				offer := ann.wants("GET "+path+"/info/refs?service="+string(service), "", http.StatusOK, annID+" refs/heads/by-ann")
				for text, want := range map[string]bool{
					mainID + " refs/heads/main": true, bobID: apart == "", "by-bob": apart == "", oldID: apart == "" && service == gitwire.ReceivePack,
					someID: path == guestapi.CheckpointsPath || service == gitwire.UploadPack,
				} {
					if strings.Contains(offer, text) != want {
						t.Errorf("apart %q, %s at %s: want %t for %s in %q", apart, service, path, want, text, offer)
					}
				}
			}
		}
		for id, allowed := range map[string]bool{annID: true, bobID: apart == ""} {
			code, reply := ann.ask("POST "+guestapi.RepositoryPath+"/git-upload-pack", "0032want "+id+"\n00000009done\n")
			if (code == http.StatusOK) != allowed || strings.Contains(reply, "was not offered") == allowed {
				t.Errorf("apart %q: fetching %s gave %d %q", apart, id, code, reply)
			}
		}
		ref := gitwire.BranchPrefix + "new-" + string(apart) + "x"
		push := gitwire.Push{Updates: []gitwire.Update{{Ref: ref, Old: noID, New: annID}}, Capabilities: []string{"report-status"}}
		ann.wants("POST "+guestapi.RepositoryPath+"/git-receive-pack", string(push.Encode()), http.StatusOK, "ok "+ref)
	}
}

func TestASessionApartGetsOnlyItsOwnLFSContent(t *testing.T) {
	f := newSharedForge(t)
	anns, bobs := strings.Repeat("a", 64), strings.Repeat("b", 64)
	f.server.SetRef("app", CheckpointPrefix("ann")+"lfs/"+anns, annID)
	f.server.SetRef("app", CheckpointPrefix("bob")+"lfs/"+anns, bobID)
	f.server.SetRef("app", CheckpointPrefix("bob")+"lfs/"+bobs, bobID)
	const get = "GET " + guestapi.RepositoryPath + "/lfs/"
	f.as("ann", model.ApartAsAttempt).wants(get+anns+"/0", "", http.StatusOK, "PACK")
	for _, others := range []string{anns + "/1", bobs + "/0"} {
		f.as("ann", "").wants(get+others, "", http.StatusOK, "PACK")
		f.as("ann", model.ApartAsAttempt).wants(get+others, "", http.StatusNotFound, "")
	}
}

func TestToAnAttemptAnotherSessionsPRDoesNotExist(t *testing.T) {
	f := newSharedForge(t)
	ann := f.as("ann", model.ApartAsAttempt)
	for i, missing := range routesOf("99") {
		want := ann.wants(missing, someText, http.StatusNotFound, gitea.ErrNoItem.Error())
		if got := ann.wants(routesOf("2")[i], someText, http.StatusNotFound, ""); got != want {
			t.Errorf("%s gave %q, want %q", routesOf("2")[i], got, want)
		}
	}
	ann.wants("POST "+guestapi.ItemsPath, annsPull, http.StatusOK, "by-ann")
	if list := ann.wants("GET "+guestapi.ItemsPath, "", http.StatusOK, "The task"); strings.Contains(list, "bob") || !strings.Contains(list, "by-ann") {
		t.Errorf("the list is %s", list)
	}
	f.as("ann", "").wants("GET "+guestapi.ItemsPath, "", http.StatusOK, "by-bob")
	f.as("ann", "").wants(routesOf("2")[0], "", http.StatusOK, "by-bob")
	ann.session.Reviews = 2
	ann.wants(routesOf("2")[0], "", http.StatusOK, "by-bob")
}

func TestAnAttemptReadsAnIssueWithoutAgentsComments(t *testing.T) {
	f := newSharedForge(t)
	f.as("bob", "").wants("POST "+guestapi.ItemsPath+"/1/comments", `{"body":"See my branch"}`, http.StatusOK, "")
	f.check(f.repo.AsReviewer().Comment(t.Context(), 1, "Mind the edge"))
	f.check(f.repo.PostAttempts(t.Context(), 1, "bob  proved"))
	for _, apart := range []model.Apart{"", model.ApartAsAttempt} {
		for _, route := range routesOf("1")[:2] {
			issue := f.as("ann", apart).wants(route, "", http.StatusOK, "Mind the edge")
			if strings.Contains(issue, "See my branch") != (apart == "") || strings.Contains(issue, "proved") {
				t.Errorf("apart %q, the issue is %s", apart, issue)
			}
		}
	}
}

func TestAnAttemptWritesOnlyToItsOwnPR(t *testing.T) {
	ann := newSharedForge(t).as("ann", model.ApartAsAttempt)
	ann.wants("POST "+guestapi.ItemsPath, `{"kind":"issue","title":"A hint"}`, http.StatusForbidden, "Say it in your PR")
	ann.wants("POST "+guestapi.ItemsPath, annsPull, http.StatusOK, `"number":3`)
	ann.wants("POST "+guestapi.ItemsPath, annsPull, http.StatusForbidden, "as #3")
	for i, own := range routesOf("3") {
		if !strings.HasPrefix(own, http.MethodGet) {
			ann.wants(routesOf("1")[i], someText, http.StatusForbidden, "Say it in your PR")
			ann.wants(own, someText, http.StatusOK, "by-ann")
		}
	}
	ann.wants(routesOf("3")[0], "", http.StatusOK, `"body":"Some text"`)
}

func TestARunForEvalReachesNoItem(t *testing.T) {
	f := newSharedForge(t)
	ann := f.as("ann", model.ApartForEval)
	routes := append(routesOf("1"), "GET "+guestapi.ItemsPath, "POST "+guestapi.ItemsPath, "POST "+guestapi.PicturesPath)
	for _, route := range append(routes, "GET "+guestapi.GitHubPath, "GET "+guestapi.GitHubPath+"/1", "GET "+guestapi.GitHubPath+"/1/diff") {
		ann.wants(route, annsPull, http.StatusForbidden, "Leave your changes in the checkout.")
	}
	ann.wants("GET "+guestapi.AboutPath, "", http.StatusOK, CheckpointPrefix("ann"))
	f.as("ann", model.ApartAsAttempt).wants("POST "+guestapi.PicturesPath, string(pictureOfWidth(1)), http.StatusOK, ".png")
}
