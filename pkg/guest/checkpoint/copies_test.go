package checkpoint_test

import (
	"bytes"
	"slices"
	"testing"

	"forge/pkg/api/guestapi"
	"forge/pkg/git"
	"forge/pkg/guest/checkpoint"
	"forge/pkg/guest/deliver"
	"forge/pkg/guest/unpack"
	"forge/pkg/workstation/workspace/repotest"
)

func TestACopyIsNeitherSavedNorCommittedWhenGitStopsIgnoringIt(t *testing.T) {
	for name, accident := range map[string]string{
		"a negation":       `printf '!.env\n!data\n' > .gitignore`,
		"no .git":          `rm -rf .git`,
		"a new repository": `rm -rf .git; git init -q`,
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			user := s.top.Sub("ignored")
			user.Sh(`echo 1 > .env; mkdir data; echo 2 > data/rows`)
			var stream bytes.Buffer
			repotest.Check(t, unpack.WriteCopies(&stream, user.Path, []string{".env", "data"}, nil))
			_, err := unpack.Copies(t.Context(), s.Path, &stream)
			repotest.Check(t, err)

			s.Sh(`cat .env data/rows; echo work > work; ` + accident)
			s.save()
			const listed = ` | grep -E 'env|data|work'`
			s.Forge.Expect(`git ls-tree -r --name-only saved`+listed, "work")

			s.Sh(`git init -q; git config user.name a; git config user.email a@example.com`)
			repotest.Check(t, deliver.Commit(t.Context(), git.Runner{Dir: s.Path}, guestapi.Delivery{Subject: "Work"}))
			s.Expect(`git ls-tree -r --name-only HEAD`+listed, "work")
		})
	}
}

func TestASecretThatTakesASavedFilesPlaceIsNotSaved(t *testing.T) {
	s := begin(t)
	s.Sh(`echo placeholder > .env; mkdir dist; echo built > dist/app`)
	s.save()
	s.Sh(`printf '.env\ndist\n' > .gitignore`)
	repotest.Check(t, unpack.KeepOut(t.Context(), s.Path, []string{".env"}))
	s.Sh(`echo secret > .env; echo later > dist/more`)
	if kept := checkpoint.Kept(t.Context(), s.request()); !slices.Equal(kept, []string{"dist/app"}) {
		t.Errorf("it would keep %q", kept)
	}
	s.save()
	s.Forge.Expect(`git ls-tree -r --name-only saved | grep -E 'env|dist'`, "dist/app")
}

func TestASecretInAnInnerRepositoryIsNotSaved(t *testing.T) {
	s := begin(t)
	s.Sh(`git init -q app; echo code > app/main.js`)
	repotest.Check(t, unpack.KeepOut(t.Context(), s.Path, []string{"app/id_rsa"}))
	s.Sh(`echo secret > app/id_rsa`)
	s.save()
	s.Forge.Expect(`git ls-tree -r --name-only saved | grep app/`, "app/main.js")
}
