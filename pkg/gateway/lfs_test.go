package gateway

import (
	"context"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"forge/pkg/api/guestapi"
	"forge/pkg/gitea"
	"forge/pkg/gitea/giteatest"
	"forge/pkg/model"
	"forge/pkg/supervisor/store"
)

func TestLFSContentIsServedOnlyByItsHashAndInItsRepository(t *testing.T) {
	state, err := store.Open(filepath.Join(t.TempDir(), "state.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = state.Close() }()
	server := giteatest.NewServer()
	forge := server.Open(state, func(_ context.Context, _ string, do func() error) error { return do() })
	in := func(slug string) func(context.Context) (*gitea.Repository, error) {
		repo, err := forge.EnsureRepository(t.Context(), slug)
		return func(context.Context) (*gitea.Repository, error) { return repo, err }
	}
	app, other := in("app"), in("other")
	oid := strings.Repeat("a", 64)
	server.SetRef("app", "refs/forge/bob/lfs/"+oid, someID)
	server.SetRef("app", "refs/forge/bob/work-1", someID)

	for _, c := range []struct {
		repo   func(context.Context) (*gitea.Repository, error)
		path   string
		status int
	}{
		{app, oid + "/0", http.StatusOK},
		{app, oid + "/1", http.StatusNotFound},
		{app, oid + "/-1", http.StatusNotFound},
		{app, oid[:63] + "/0", http.StatusNotFound},
		{app, someID + "/0", http.StatusNotFound},
		{app, "..%2Fwork-1/0", http.StatusNotFound},
		{other, oid + "/0", http.StatusNotFound},
		{nil, oid + "/0", http.StatusNotFound},
	} {
		doors := New(Session{Name: "ann", LFS: c.repo, Ready: func() error { return nil }, Record: func(model.Event) {}})
		door := httptest.NewServer(doors.routes())
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, door.URL+guestapi.RepositoryPath+"/lfs/"+c.path, nil)
		reply, err := door.Client().Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = reply.Body.Close()
		door.Close()
		if reply.StatusCode != c.status {
			t.Errorf("%s gave %d, want %d", c.path, reply.StatusCode, c.status)
		}
	}
}
