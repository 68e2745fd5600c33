package workspace_test

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/workstation/identity"
	"forge/pkg/workstation/workspace"
	"forge/pkg/workstation/workspace/repotest"
)

func TestACleanRepositoryGoesInAsItIs(t *testing.T) {
	host := newHost(t)
	user := host.Repo("api")
	user.Sh(`git config user.name Ada; git config user.email ada@example.com; touch a.txt`)
	sandbox := start(host, user, workspace.Options{})
	s := sandbox.Snapshot
	if head := user.Sh(`git rev-parse HEAD`); s.Head != head || s.Commit != head || s.Branch != "main" || s.Extras != nil || s.Author.Name != "Ada" {
		t.Fatalf("snapshot is %+v", s)
	}
	wantNotices(t, sandbox)
	sandbox.Expect(`git status --porcelain; git for-each-ref --format='%(HEAD)%(refname)'`,
		"*refs/heads/forge/s", " refs/heads/main", " refs/remotes/origin/HEAD", " refs/remotes/origin/main")
}

func TestLayouts(t *testing.T) {
	const edit = `; echo edit >>a.txt; echo new >new.txt`
	for _, c := range testenv.Rows([]struct{ name, script, dir, branch string }{
		{"subfolder", `true`, "dir", "main"},
		{"linked worktree", `git worktree add -qb topic ../linked; cd ../linked`, "../linked/dir", "topic"},
		{"worktree of a bare clone", `git clone -q --bare . ../b.git; git -C ../b.git worktree add -q ../w main; cd ../w`, "../w", "main"},
		{"separate git folder", `git init -q --separate-git-dir ../elsewhere`, ".", "main"},
		{"borrowed objects", `git clone -q --shared . ../borrower; cd ../borrower`, "../borrower", "main"},
		{"detached", `git checkout -q --detach`, ".", ""},
		{"split index", `git config core.splitIndex true; git config core.untrackedCache true; git update-index --split-index`, ".", "main"},
		{"stale lock", `touch .git/index.lock`, ".", "main"},
		{"files named as revisions", `touch HEAD main $(git rev-parse HEAD); git add .; git commit -qm more`, ".", "main"},
		{"grafts", `git commit -q --allow-empty -m second; git replace --graft HEAD; git rev-parse HEAD >.git/info/grafts`, ".", "main"},
		{"hostile settings", `for hook in pre-push post-index-change reference-transaction fsmonitor; do
				printf '#!/bin/sh\ntouch ran; exit 1' >.git/hooks/$hook; chmod +x .git/hooks/$hook; done
			git config core.fsmonitor .git/hooks/fsmonitor; git config commit.gpgsign true; git config user.useConfigOnly true
			git config status.showUntrackedFiles no; git config color.ui always; git config status.showStash true`, ".", "main"},
		{"hash in the branch", `git switch -qc 'feat/x#1'`, ".", "feat/x#1"},
		{"branch named as none", `git switch -qc '(detached)'`, ".", "(detached)"},
		{"branch with a tag's name", `git tag main`, ".", "main"},
		{"branch above the session's", `git switch -qc forge`, ".", "forge"},
		{"branch that is the session's", `git switch -qc forge/s`, ".", "forge/s"},
		{"branch like an option", `git update-ref refs/heads/-f HEAD; git symbolic-ref HEAD refs/heads/-f`, ".", "-f"},
	}) {
		t.Run(c.name, func(t *testing.T) {
			host := newHost(t)
			user := host.Repo("api")
			user.Sh(c.script + edit)
			sandbox := start(host, user.Sub(c.dir), workspace.Options{})
			if s := sandbox.Snapshot; s.Branch != c.branch || s.Commit != s.Head || s.Author.Email == "" {
				t.Fatalf("snapshot is %+v", s)
			}
			sandbox.Expect(`git status --porcelain; git branch --show-current`, " M a.txt", "?? new.txt", repotest.Branch)
		})
	}
}

func TestFolderNames(t *testing.T) {
	host, slugs := newHost(t), map[string]bool{}
	for _, name := range []string{"foo.bar", "two words", "one/api", "other/api", `a:b"c\d'`, "new\nline\n", "-x", "日本"} {
		user := host.Repo(name)
		user.Sh(`echo new >new.txt`)
		start(host, user, workspace.Options{}).Expect(`git status --porcelain`, "?? new.txt")
		repo, err := workspace.Open(t.Context(), user.Path)
		repotest.Check(t, err)
		slug := identity.PathSlug(repo.CommonDir)
		if slugs[slug] {
			t.Fatalf("%q is taken for another repository", name)
		}
		slugs[slug] = true
	}
}

func TestWhatGoesInWithoutItsHistory(t *testing.T) {
	for _, c := range testenv.Rows([]struct {
		name, clone string
		noHistory   bool
		standIn     bool
	}{
		{"asked for", ``, true, true},
		{"shallow", `--depth 1`, false, true},
		{"no blobs", `--filter=blob:none`, false, true},
		{"no trees", `--filter=tree:0 --sparse`, false, true},
		{"no blobs and sparse", `--filter=blob:none --sparse`, false, true},
		{"no filter on record", `--filter=blob:none --sparse`, false, true},
		{"partial, with nothing left out", `--filter=blob:limit=1m`, false, false},
		{"sparse", `--sparse -c index.sparse=true`, false, false},
	}) {
		t.Run(c.name, func(t *testing.T) {
			host := newHost(t)
			t.Setenv("GIT_CONFIG_VALUE_1", "2")
			t.Setenv("GIT_NO_LAZY_FETCH", "0")
			host.Repo("origin").Sh(`git config uploadpack.allowFilter true; echo second >a.txt; git commit -qam second`)
			host.Sh(`git clone -q ` + c.clone + ` "file://$PWD/origin" user; echo edit >user/b.txt`)
			user := host.Sub("user")
			if c.name == "no filter on record" {
				user.Sh(`git config --unset remote.origin.partialclonefilter`)
			}
			sandbox := start(host, user, workspace.Options{NoHistory: c.noHistory})
			s := sandbox.Snapshot
			if s.Head != user.Sh(`git rev-parse HEAD`) || (s.Commit != s.Head) != c.standIn {
				t.Fatalf("snapshot is %+v", s)
			}
			sandbox.Expect(`cat a.txt dir/c.txt; git status --porcelain; git rev-parse HEAD^{tree}`, "second", "c", " M b.txt", user.Sh(`git rev-parse HEAD^{tree}`))
			if c.standIn {
				sandbox.Expect(`git log --format='%an %at %P'`, "forge 946684800 ")
				t.Setenv("TZ", "Asia/Tokyo")
				user.Sh(`git config i18n.commitEncoding latin1`)
				if again := start(host, user, workspace.Options{NoHistory: true, Clean: true}).Snapshot; again.Commit != s.Commit {
					t.Fatalf("the stand-in was %s, then %s", s.Commit, again.Commit)
				}
			}
		})
	}
}

func TestARepositoryWithNothingInIt(t *testing.T) {
	host := newHost(t)
	user := host.Sub("new")
	user.Sh(`git init -qb trunk`)
	if s := start(host, user, workspace.Options{}).Snapshot; s.Head != "" || s.Commit == "" || s.Branch != "trunk" || s.Extras != nil {
		t.Fatalf("snapshot is %+v", s)
	}
	user.Sh(`echo 1 >staged; git add staged; echo 2 >loose`)
	start(host, user, workspace.Options{}).Expect(`git status --porcelain`, "A  staged", "?? loose")
	user.Sh(`git rm -qf staged; rm loose; git commit -q --allow-empty -m empty`)
	start(host, user, workspace.Options{}).Expect(`git log --format=%s; ls`, "empty")
}

func TestWhatCannotWorkIsRefused(t *testing.T) {
	host := newHost(t)
	sha256 := host.Sub("sha256")
	sha256.Sh(`git init -q --object-format=sha256; git commit -q --allow-empty -m first`)
	wantRefusal(t, sha256, workspace.Options{}, "SHA-256", "fast-export")

	user := host.Repo("api")
	user.Sh(`git switch -qc other; echo 1 >a.txt; git commit -qam one; git switch -q main; echo 2 >a.txt; git commit -qam two`)
	for _, command := range []string{"merge", "rebase", "cherry-pick"} {
		user.Sh(`! git $1 other`, command)
		wantRefusal(t, user, workspace.Options{Clean: true}, "conflicts in a.txt", "git "+command+" --abort")
		user.Sh(`git $1 --abort`, command)
	}
	user.Sh(`! git merge other; echo 3 >a.txt; git add a.txt`)
	wantNotices(t, start(host, user, workspace.Options{}), "cannot continue it")
}

func TestAPackLeavesOutWhatTheForgeHas(t *testing.T) {
	user := newHost(t).Repo("api")
	first := user.Sh(`git rev-parse HEAD`)
	amended := user.Sh(`git commit -q --amend -m amended; git rev-parse HEAD`)
	head := user.Sh(`echo 2 >a.txt; git commit -qam second; git rev-parse HEAD`)
	repo, err := workspace.Open(t.Context(), user.Path)
	repotest.Check(t, err)
	snapshot, err := repo.Snapshot(t.Context(), workspace.Options{})
	repotest.Check(t, err)
	defer func() { repotest.Check(t, snapshot.Close()) }()
	for have, want := range map[string]uint32{head: 0, amended: 3, first: 10} {
		var pack bytes.Buffer
		repotest.Check(t, snapshot.WritePack(t.Context(), []string{strings.Repeat("1", 40), have}, &pack))
		if got := binary.BigEndian.Uint32(pack.Bytes()[8:]); got > want || (got == 0) != (want == 0) {
			t.Errorf("beyond %s the pack has %d objects, want %d", have, got, want)
		}
	}
}

func TestTenSnapshotsAtOnce(t *testing.T) {
	user := newHost(t).Repo("api")
	user.Sh(`echo edit >a.txt`)
	repo, err := workspace.Open(t.Context(), user.Path)
	repotest.Check(t, err)
	temp := user.Sub("../temp")
	t.Setenv("TMPDIR", temp.Path)
	done := make(chan error)
	for range 10 {
		go func() {
			snapshot, err := repo.Snapshot(t.Context(), workspace.Options{})
			if err == nil {
				err = snapshot.Close()
			}
			done <- err
		}()
	}
	for range 10 {
		repotest.Check(t, <-done)
	}
	temp.Expect(`ls -A`)
}
