package workspace_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"forge/pkg/api"
	"forge/pkg/git"
	"forge/pkg/workstation/workspace"
	"forge/pkg/workstation/workspace/repotest"
)

// withCommits defines `on PARENT SUBJECT`, which prints a new commit.
const withCommits = `on() { git commit-tree -p "$1" -m "$2" 'HEAD^{tree}'; }
`

func openRepo(t *testing.T, user repotest.Dir) *workspace.Repository {
	t.Helper()
	repo, err := workspace.Open(t.Context(), user.Path)
	repotest.Check(t, err)
	return repo
}

func describe(t *testing.T, user repotest.Dir, branch string, fetched ...workspace.Fetched) api.UserRefs {
	t.Helper()
	refs, err := openRepo(t, user).ReadRefs(t.Context())
	repotest.Check(t, err)
	return refs.Describe(t.Context(), branch, fetched)
}

func TestTheDefaultBranchAndTheTrueTipsAreFound(t *testing.T) {
	const remoteTrunk = `git update-ref refs/remotes/up/trunk "$(on HEAD trunk)"; git symbolic-ref refs/remotes/up/HEAD refs/remotes/up/trunk; `
	const diverged = `git update-ref refs/remotes/origin/main "$(on main theirs)"; git update-ref refs/heads/main "$(on main mine)"`
	top := repotest.New(t)
	for i, c := range []struct{ name, script, branch, want string }{
		{"main", "git branch master; git branch topic", "topic", "topic: first; main: first"},
		{"master", "git branch -m master", "", ":; master: first"},
		{"the setting", "git branch -m dev; git config init.defaultBranch dev", "", ":; dev: first"},
		{"none", "git branch -m dev", "dev", "dev: first; :"},
		{"a remote's HEAD", remoteTrunk, "main", "main: first; trunk: trunk"},
		{"origin's HEAD first", remoteTrunk + `git update-ref refs/remotes/origin/a/b HEAD; git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/a/b`, "", ":; a/b: first"},
		{"a HEAD that leads nowhere", "git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/gone", "", ":; main: first"},
		{"the remote is ahead", `git update-ref refs/remotes/origin/main "$(on main theirs)"`, "main", "main: theirs; main: theirs"},
		{"the user is ahead", `git update-ref refs/remotes/origin/main main; git commit -qm mine --allow-empty`, "", ":; main: mine"},
		{"diverged", diverged, "", ":; main: theirs mine"},
		{"a diverged base", diverged, "main", "main: mine theirs; main: mine theirs"},
		{"an upstream of another name", `git remote add origin .; git branch topic; git update-ref refs/remotes/origin/main "$(on main theirs)"
			git branch -qu origin/main topic`, "topic", "topic: first; main: theirs"},
		{"a branch that is gone", "git tag topic", "topic", "topic:; main: first"},
	} {
		user := top.Repo(fmt.Sprint(i))
		user.Sh(withCommits + c.script)
		refs := describe(t, user, c.branch)
		var got []string
		for _, branch := range []api.BranchTips{refs.Branch, refs.Default} {
			text := branch.Name + ":"
			for _, tip := range branch.Tips {
				text += " " + user.Sh(`git log -1 --format=%s "$1"`, tip.Commit)
			}
			got = append(got, text)
		}
		if got := strings.Join(got, "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAFetchedTipCountsUntilTheUserHasIt(t *testing.T) {
	user := repotest.New(t).Repo("user")
	scratch, err := openRepo(t, user).Scratch(t.Context())
	repotest.Check(t, err)
	defer func() { repotest.Check(t, scratch.Close()) }()
	head := user.Sh("git rev-parse HEAD")
	newer, err := scratch.Git.Output(t.Context(), "commit-tree", "-p", head, "-m", "newer", head+"^{tree}")
	repotest.Check(t, err)
	fetched := workspace.Fetched{Branch: "main", Commit: newer, Scratch: scratch}
	if got := describe(t, user, "main", fetched).Branch.Tips; !slices.Equal(got, []api.Tip{{Commit: newer, Fetched: true}}) {
		t.Fatalf("the tips are %v", got)
	}
	var pack bytes.Buffer
	repotest.Check(t, fetched.WritePack(t.Context(), []string{head}, &pack))
	repotest.Check(t, git.Runner{Dir: user.Path}.Stream(t.Context(), &pack, nil, "unpack-objects", "-q"))
	user.Sh(`git merge -q "$1"`, newer)
	if got := describe(t, user, "main", fetched).Branch.Tips; !slices.Equal(got, []api.Tip{{Commit: newer}}) {
		t.Fatalf("after a pull, the tips are %v", got)
	}
}

func TestOnlyTagsInTheHistoryThatIsSentGoIn(t *testing.T) {
	top := repotest.New(t)
	user := top.Repo("user")
	user.Sh(withCommits + `git tag light; git tag -am one v1; git tag -am inner inner; git -c advice.nestedTag=false tag -am outer nested inner
		git tag -d inner; git tag blob HEAD:a.txt; git branch private "$(on HEAD secret)"; git tag -am secret hidden private
		git commit -qm second --allow-empty`)
	repo, first, head, private := openRepo(t, user), user.Sh("git rev-parse HEAD~"), user.Sh("git rev-parse HEAD"), user.Sh("git rev-parse private")
	tags, left, err := repo.Tags(t.Context(), api.TagsRequest{Tips: []string{head, strings.Repeat("1", 40)}})
	repotest.Check(t, err)
	if got := slices.Sorted(strings.Lines(string(tags.List))); left != 0 || strings.Join(got, "") != user.Sh("git show-ref light nested v1 | LC_ALL=C sort")+"\n" {
		t.Fatalf("the tags are %q, and %d are left", got, left)
	}
	other := top.Sub("other")
	other.Sh("git init -q")
	repotest.Check(t, git.Runner{Dir: other.Path}.Stream(t.Context(), bytes.NewReader(tags.Pack), nil, "index-pack", "--stdin"))
	other.Expect("git cat-file --batch-all-objects --batch-check='%(objecttype)'", "tag", "tag", "tag")

	for tip, wantNew := range map[string]bool{head: false, private: true} {
		tags, _, err := repo.Tags(t.Context(), api.TagsRequest{Tips: []string{tip}, Covered: []string{first}})
		if err != nil || (tags != nil) != wantNew {
			t.Errorf("beyond the first commit, %s has %v, %v", tip, tags, err)
		}
	}
	if _, _, err := repo.Tags(t.Context(), api.TagsRequest{Tips: []string{"private"}}); err == nil {
		t.Error("a branch was taken by its name")
	}

	before := describe(t, user, "").Tags
	user.Sh(`head -c 9000000 /dev/zero | tr '\0' x | git tag -aF - huge`)
	if tags, left, err = repo.Tags(t.Context(), api.TagsRequest{Tips: []string{head}}); err != nil || left != 1 || bytes.Count(tags.List, []byte("\n")) != 3 {
		t.Errorf("beside a tag that is over the limit, %d are left: %v", left, err)
	}
	if describe(t, user, "").Tags == before {
		t.Error("a new tag has not changed the digest")
	}
}

func TestUncommittedWorkIsLaidOverAnEarlierCommit(t *testing.T) {
	host := newHost(t)
	user := host.Repo("user")
	first := user.Sh("git rev-parse HEAD")
	user.Sh("echo later >b.txt; git commit -qam later; echo edit >a.txt; echo new >new.txt; git add new.txt; rm dir/c.txt")
	sandbox := start(host, user, workspace.Options{Onto: first})
	sandbox.Expect("git rev-parse HEAD; git status --porcelain; cat b.txt", first, " M a.txt", " D dir/c.txt", "A  new.txt", "b")
}
