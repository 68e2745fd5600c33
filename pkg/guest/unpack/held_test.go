package unpack_test

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
	"forge/pkg/api/guestapi"
	"forge/pkg/git"
	"forge/pkg/guest/unpack"
	"forge/pkg/workstation/workspace"
	"forge/pkg/workstation/workspace/repotest"
)

func TestMain(m *testing.M) {
	testenv.Seed(10)
	os.Exit(m.Run())
}

// packOf has the history of want that haves lack.
func packOf(repo repotest.Dir, want string, haves []string) io.Reader {
	var pack bytes.Buffer
	revisions := strings.NewReader(strings.Join(append([]string{want, "--not"}, haves...), "\n") + "\n")
	repotest.Check(repo.T, git.Runner{Dir: repo.Path}.Stream(context.Background(), revisions, &pack, "pack-objects", "--revs", "--stdout", "--quiet"))
	return &pack
}

func hold(top, user repotest.Dir, commits ...string) *guestapi.Held {
	held, sent := &guestapi.Held{Dir: filepath.Join(top.Fresh(top.T).Path, "held"), Commits: commits}, 0
	repotest.Check(top.T, unpack.Hold(context.Background(), held.Dir, commits, "url", func() io.Reader {
		sent++
		return packOf(user, commits[sent-1], commits[:sent-1])
	}))
	return held
}

// checkOut makes in dir what a session gets of the user's repository.
func checkOut(dir, user repotest.Dir, held *guestapi.Held) repotest.Dir {
	t, ctx := dir.T, context.Background()
	repo, err := workspace.Open(ctx, user.Path)
	repotest.Check(t, err)
	snapshot, err := repo.Snapshot(ctx, workspace.Options{})
	repotest.Check(t, err)
	defer func() { repotest.Check(t, snapshot.Close()) }()
	var extras bytes.Buffer
	if snapshot.Extras != nil {
		repotest.Check(t, snapshot.WriteExtras(ctx, &extras))
	}
	pack := packOf(user, snapshot.Commit, nil)
	if held != nil {
		pack = packOf(user, snapshot.Commit, held.Commits[:held.Keep])
		if held.Keep > 0 && held.Commits[held.Keep-1] == snapshot.Commit {
			pack = strings.NewReader("")
		}
	}
	checkout := guestapi.Checkout{Dir: dir.Path, Commit: snapshot.Commit, Base: "main", Branch: "agent/a", Extras: snapshot.Extras, Held: held}
	repotest.Check(t, unpack.Checkout(ctx, checkout, "url", pack, &extras))
	return dir
}

func unmade(top repotest.Dir) repotest.Dir {
	return repotest.Dir{T: top.T, Path: filepath.Join(top.Fresh(top.T).Path, "work")}
}

// sameCheckout also compares the objects, so nothing is left of a commit that was dropped.
func sameCheckout(got, want repotest.Dir) {
	const state = `git diff-files --name-status; git status --porcelain=v2 --branch; git ls-files -s; git for-each-ref; git config --local -l
		git fsck --no-dangling 2>&1; git cat-file --batch-all-objects --batch-check; git reflog --all --format=%gd%H | sort; find . -name .git -prune -o -type d -print | sort`
	got.T.Helper()
	repotest.Same(got.T, got.Contents(false), want.Contents(false))
	got.Expect(state, strings.Split(want.Sh(state), "\n")...)
}

func TestACheckoutIsTheSameWhateverTheSpareHeld(t *testing.T) {
	outer := repotest.New(t)
	rapid.Check(t, func(t *rapid.T) {
		top := outer.Fresh(t)
		user, names := top.Repo("user"), append(rapid.SliceOfN(repotest.Name(), 2, 2).Draw(t, "names"), "a.txt", "dir")
		const commit = "git add -A; git commit -qm More --allow-empty; git rev-parse HEAD"
		var commits []string
		for range 2 {
			user.Edit(t, names)
			commits = append(commits, user.Sh("date +%N > own-$RANDOM; "+commit))
		}
		held := hold(top, user, commits...)
		held.Keep = rapid.IntRange(0, 2).Draw(t, "keep")
		user.Sh(`git reset -q --hard "$1"`, append([]string{commits[0] + "^"}, commits...)[held.Keep])
		if rapid.Bool().Draw(t, "commits") {
			user.Edit(t, names)
			user.Sh(commit)
		}
		if rapid.Bool().Draw(t, "edits") {
			user.Edit(t, names, "git add -A")
		}
		sameCheckout(checkOut(unmade(top), user, held), checkOut(unmade(top), user, nil))
	})
}

func modTime(t *testing.T, checkout string) time.Time {
	info, err := os.Stat(filepath.Join(checkout, "dir/c.txt"))
	repotest.Check(t, err)
	return info.ModTime()
}

func TestAHeldFileIsWrittenAgainOnlyIfItsAttributesChange(t *testing.T) {
	top := repotest.New(t)
	for script, isKept := range map[string]bool{
		"echo more >> a.txt": true,
		"echo '*.txt eol=crlf' > .gitattributes; git add .; git commit -qm Ends": false,
		"echo 'c.txt eol=crlf' > dir/.gitattributes":                             false,
	} {
		user := top.Fresh(t).Repo("user")
		held := hold(top, user, user.Sh("git rev-parse HEAD"))
		held.Keep = 1
		written := modTime(t, held.Dir)
		user.Sh(script)
		got := checkOut(unmade(top), user, held)
		sameCheckout(got, checkOut(unmade(top), user, nil))
		if kept := modTime(t, got.Path).Equal(written); kept != isKept {
			t.Errorf("after %s, that the file was kept is %t", script, kept)
		}
	}
}

func TestAHeldRepositoryGoesIntoAFolderThatTheHomeHas(t *testing.T) {
	top := repotest.New(t)
	user := top.Repo("user")
	held := hold(top, user, user.Sh("git rev-parse HEAD"))
	held.Keep = 1
	got, want := top.Sub("got"), top.Sub("want")
	top.Sh("echo own > got/settings; cp got/settings want")
	sameCheckout(checkOut(got, user, held), checkOut(want, user, nil))
	top.Sh(`test ! -e "$1"`, held.Dir)
}
