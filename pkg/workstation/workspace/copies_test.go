package workspace_test

import (
	"bytes"
	"slices"
	"testing"

	"forge/pkg/guest/unpack"
	"forge/pkg/workstation/workspace"
	"forge/pkg/workstation/workspace/repotest"
)

// copyInto copies paths of the user's repository into a checkout, and returns those that were left out.
func copyInto(t *testing.T, user, checkout repotest.Dir, paths ...string) ([]string, error) {
	t.Helper()
	repo, err := workspace.Open(t.Context(), user.Path)
	repotest.Check(t, err)
	var copies []workspace.Copy
	for _, path := range paths {
		found, err := repo.FindCopy(t.Context(), path, nil)
		repotest.Check(t, err)
		copies = append(copies, found)
	}
	var stream bytes.Buffer
	repotest.Check(t, workspace.WriteCopies(&stream, copies))
	return unpack.Copies(t.Context(), checkout.Path, &stream)
}

func TestCopiesArriveWholeAndHideNothingElse(t *testing.T) {
	t.Parallel()
	top := repotest.Temp(t)
	user, checkout := top.Repo("user"), top.Sub("checkout")
	user.Sh(`mkdir -p data/logs build/empty; touch data/.keep; git add data; git commit -qm data
		printf '*.log\n/build\n.env\n' > .gitignore; echo shared > ../outside; ln -s ../outside .env
		head -c 3000000 /dev/urandom > build/blob; chmod +x build/blob; ln -s ../../outside build/link; mkfifo build/pipe
		echo 1 > 'data/logs/:a [1]*.log'; echo 2 > data/untracked; ln -s ../../outside data/a.log`)
	checkout.Sh(`git clone -q ../user .`)
	for range 2 {
		left, err := copyInto(t, user, checkout, ".env", "build", "data")
		if err != nil || len(left) > 0 {
			t.Fatalf("left %q, %v", left, err)
		}
	}
	checkout.Expect(`cmp build/blob ../user/build/blob; test -x build/blob -a -d build/empty -a ! -L .env -a ! -e build/pipe
		cat .env data/logs/*; readlink build/link data/a.log; touch 'data/logs/:a 1.log'; git status --porcelain -uall`,
		"shared", "1", "../../outside", "../../outside", `?? "data/logs/:a 1.log"`)
}

func TestACopyGoesNowhereThatGitWouldSee(t *testing.T) {
	t.Parallel()
	top := repotest.Temp(t)
	user, checkout := top.Repo("user"), top.Sub("checkout")
	user.Sh(`echo '*.db' > .gitignore; mkdir -p dir; for name in tracked untracked negated fine dir/a; do echo mine > $name.db; done`)
	checkout.Sh(`git clone -q ../user .; echo theirs | tee tracked.db > untracked.db; echo '!negated.db' > .gitignore
		mkdir src; rm -r dir; ln -s src dir; git add tracked.db`)
	left, err := copyInto(t, user, checkout, "fine.db", "negated.db", "tracked.db", "untracked.db")
	if err != nil || !slices.Equal(left, []string{"negated.db", "tracked.db", "untracked.db"}) {
		t.Errorf("left %q, %v", left, err)
	}
	if _, err := copyInto(t, user, checkout, "dir/a.db"); err == nil {
		t.Error("a copy went through a link")
	}
	checkout.Expect(`grep -rlx mine .`, "./fine.db")
}

func TestOnlyAFolderOfHooksInTheWorktreeGoesIn(t *testing.T) {
	t.Parallel()
	user := repotest.Temp(t).Repo("user")
	for setting, want := range map[string]string{
		".husky/_": ".husky/_", "./hooks/": "hooks", `"$PWD/hooks"`: "hooks", "../hooks": "", "'~/hooks'": "", "/dev/null": "", ".git/hooks": "",
	} {
		user.Sh("git config core.hooksPath " + setting)
		repo, err := workspace.Open(t.Context(), user.Path)
		repotest.Check(t, err)
		snapshot, err := repo.Snapshot(t.Context(), workspace.Options{})
		repotest.Check(t, err)
		got := ""
		if snapshot.Extras != nil {
			got = snapshot.Extras.Hooks
		}
		if got != want {
			t.Errorf("%s gave %q", setting, got)
		}
		repotest.Check(t, snapshot.Close())
	}
}
