package checkpoint_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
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

func TestASecretInAFurtherWorktreeIsNeitherSavedNorCommitted(t *testing.T) {
	for name, c := range map[string]struct{ dir, made, then string }{
		"beside the checkout":    {dir: "../side", then: `git -C ../side add -A; git -C ../side commit -qm work`},
		"inside it":              {dir: "trees/side", then: `git -C trees/side add -A; git -C trees/side commit -qm work`},
		"moved":                  {dir: "../side", then: `git worktree move ../side ../moved`},
		"a negation":             {dir: "../side", then: `echo '!keys/*' > ../side/.gitignore`},
		"a broken .git":          {dir: "../side", then: `echo broken > .git/config`},
		"inside, with no .git":   {dir: "trees/side", then: `rm -rf .git`},
		"in an inner repository": {dir: "../side", made: `git init -q ../side/keys`},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.Sh(`git worktree add -q ` + c.dir + `; mkdir ` + c.dir + `/keys; ` + c.made)
			repotest.Check(t, unpack.KeepOut(t.Context(), s.Path, []string{c.dir + "/keys/id_rsa"}))
			s.Sh(`echo secret > ` + c.dir + `/keys/id_rsa; echo work > ` + c.dir + `/keys/notes; ` + c.then)
			s.save()
			s.Forge.Expect(savedKeys, "notes")
		})
	}
}

// savedKeys prints what any part of the checkpoint has in a folder named keys.
const savedKeys = `git rev-list --objects saved | sed -n 's|.*keys/||p' | sort -u`

func TestAnInnerRepositoryCommitsNoSecret(t *testing.T) {
	for name, then := range map[string]string{
		"on a branch": `cd keys; git add -A; git -c user.name=a -c user.email=a@example.com commit -qm a; git switch -q --orphan b`,
		"dissolved":   `rm -rf keys/.git; git add -A; git commit -qm work`,
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.Sh(`git init -q keys; echo work > keys/notes`)
			repotest.Check(t, unpack.KeepOut(t.Context(), s.Path, []string{"keys/id_rsa"}))
			s.Sh(`echo secret > keys/id_rsa; ` + then)
			s.save()
			s.Forge.Expect(`git rev-list --objects saved | grep -oE 'id_rsa|notes' | sort -u`, "notes")
		})
	}
}

func TestASecretCanGoIntoASubmodule(t *testing.T) {
	s := beginAfter(parallel(t), withSubmodule)
	repotest.Check(t, unpack.KeepOut(t.Context(), s.Path, []string{"lib/keys/id_rsa"}))
	s.Sh(`mkdir lib/keys; echo secret > lib/keys/id_rsa; echo work > lib/keys/notes`)
	s.save()
	s.Forge.Expect(savedKeys, "notes")
}

func TestASecretHidesNoWorkInAnyWorktree(t *testing.T) {
	s := begin(t)
	s.Sh(`git worktree add -q ../side; echo work > here; echo work > ../side/there`)
	for _, name := range []string{"../side/here", "../side/there", "here", "there"} {
		if err := unpack.KeepOut(t.Context(), s.Path, []string{name}); !strings.Contains(fmt.Sprint(err), "git does not ignore") {
			t.Errorf("%s gives %v", name, err)
		}
	}
	repotest.Check(t, unpack.KeepOut(t.Context(), s.Path, []string{"../elsewhere"}))
	s.Expect(`git status --short; git -C ../side status --short`, "?? here\n?? there")
}

func TestAWorktreeInsideACopiedFolderIsSaved(t *testing.T) {
	s := begin(t)
	repotest.Check(t, unpack.KeepOut(t.Context(), s.Path, []string{".claude"}))
	s.Sh(`git worktree add -q .claude/side; mkdir .claude/side/keys; echo work > .claude/side/keys/notes`)
	s.save()
	s.Forge.Expect(savedKeys, "notes")
}
