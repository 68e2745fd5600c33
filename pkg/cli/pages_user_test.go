package cli

import (
	"io"
	"testing"

	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
)

func TestThePageActsOnlyInTheRepositoryThatASlugNames(t *testing.T) {
	r := newRig(t)
	other, _ := r.newRepository()
	slugOf := func(folder string) string {
		repo, err := (&loader{repoDir: folder, console: &ui.Console{Err: io.Discard}}).openRepository(t.Context(), r.paths, needs{offline: true})
		r.must(err)
		return repo.Slug
	}
	link, here, there := control.Link{Client: control.Client{Paths: r.paths}}, slugOf(r.repo), slugOf(other)
	for _, c := range []struct{ server, slug, folder, want string }{
		{"", there, other, other},
		{"", there, r.repo, ""},
		{"", there, other + "/gone", ""},
		{"host", here, other, r.repo},
		{"host", there, other, ""},
	} {
		user, got := pageUser{server: c.server}, ""
		user.note(link, linkRequest{Slug: here, Folder: r.repo})
		if repo, err := user.Repository(t.Context(), c.slug, c.folder); err == nil {
			got = repo.Root
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestARevisionHasTheVariablesOfItsOwnRepositorysShell(t *testing.T) {
	r, user := newRig(t), pageUser{}
	user.note(control.Link{}, linkRequest{Slug: "first", Folder: r.repo, Environ: []string{"FORGE_ALLOW=npm"}})
	user.note(control.Link{}, linkRequest{Slug: "second", Folder: r.repo, Environ: []string{"FORGE_ALLOW=go"}})
	_, environ, err := user.shellFor("first", r.repo)
	r.must(err)
	same(r, environ, []string{"FORGE_ALLOW=npm"})
}
