package github

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"forge/pkg/git"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/github/fakegithub"
)

func (w *world) snapshot() map[string]string {
	files := map[string]string{}
	w.must(filepath.WalkDir(w.repo.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		files[path] = string(data)
		return err
	}))
	return files
}

func (w *world) refs(name string) string {
	return w.git("--git-dir="+w.hub.RepoDir(name), "for-each-ref", "--format=%(refname)")
}

func TestTransportLeavesTheRepositoryAlone(t *testing.T) {
	w := newClone(t)
	w.must(w.hub.AddRepo(fakegithub.Repo{Name: "o/mirror"}))
	w.git("tag", "-a", "-m", "tag", "local-tag")
	bare := git.Runner{Dir: w.hub.RepoDir("o/r")}
	theirs, err := bare.Output(t.Context(), "commit-tree", "-p", "main", "-m", "theirs", "main^{tree}")
	w.must(err)
	w.must(bare.Run(t.Context(), "update-ref", "refs/heads/main", theirs))
	w.must(bare.Run(t.Context(), "tag", "their-tag", theirs))
	for _, entry := range []string{
		"push.followTags=true", "push.gpgSign=true", "push.recurseSubmodules=only", "push.pushOption=x", "remote.origin.mirror=true",
		"fetch.writeCommitGraph=true", "fetch.prune=true", "fetch.pruneTags=true", "remote.origin.tagOpt=--tags",
		"remote.origin.pushurl=git@github.com:o/mirror.git", "remote.origin.pushurl=git@github.com:o/r.git",
	} {
		key, value, _ := strings.Cut(entry, "=")
		w.git("config", "--add", key, value)
	}
	for _, hook := range []string{"pre-push", "reference-transaction"} {
		w.write(filepath.Join(w.repo.Dir, ".git", "hooks", hook), "#!/bin/sh\ntouch ran\n")
	}
	before := w.snapshot()

	store := w.repo.With("GIT_OBJECT_DIRECTORY="+t.TempDir(), "GIT_ALTERNATE_OBJECT_DIRECTORIES="+filepath.Join(w.repo.Dir, ".git", "objects"))
	dest := w.resolve()
	heads, err := dest.Base.Heads(t.Context(), store)
	if err != nil || !maps.Equal(heads, map[string]string{"main": theirs}) {
		t.Fatalf("heads are %v, %v", heads, err)
	}
	w.must(dest.Base.Fetch(t.Context(), store, theirs))
	ours, err := store.Output(t.Context(), "commit-tree", "-p", theirs, "-m", "ours", theirs+"^{tree}")
	w.must(err)
	w.must(dest.Head.Push(t.Context(), store, ours, "forge/1-x", ""))

	if !maps.Equal(before, w.snapshot()) {
		t.Error("the repository changed")
	}
	if got := w.refs("o/r"); got != "refs/heads/forge/1-x\nrefs/heads/main\nrefs/tags/their-tag" {
		t.Errorf("GitHub has %q", got)
	}
	if got := w.refs("o/mirror"); got != "" {
		t.Errorf("the other push URL got %q", got)
	}
}

func TestPushHoldsItsLease(t *testing.T) {
	w := newClone(t)
	head := w.resolve().Head
	first, second, third := w.commit("file", "a"), w.commit("file", "b"), w.commit("file", "c")
	const moved = "has just moved"
	for i, step := range []struct {
		commit, branch, expected, refusal string
	}{
		{first, "main", "", moved},
		{first, "topic", second, moved},
		{first, "topic", "", ""},
		{first, "topic", "", ""},
		{third, "topic", second, moved},
		{third, "topic", first, ""},
		{second, "topic", third, ""},
	} {
		if err := head.Push(t.Context(), w.repo, step.commit, step.branch, step.expected); step.refusal != "" {
			w.wantProblem(err, step.refusal)
		} else if err != nil {
			t.Errorf("step %d: %v", i, err)
		}
	}
	if head.Push(t.Context(), w.repo, "", "topic", second) == nil || head.Fetch(t.Context(), w.repo, "main:refs/heads/x") == nil {
		t.Error("a refspec passed for a commit id")
	}
	w.wantProblem(head.Push(t.Context(), w.repo, first, "a:b", ""), "not a valid branch name")
	if heads, err := head.Heads(t.Context(), w.repo); err != nil || heads["topic"] != second || heads["main"] == first {
		t.Errorf("heads are %v, %v", heads, err)
	}
}

func TestTransportUsesTheUsersSettings(t *testing.T) {
	w := newClone(t)
	w.must(w.hub.AddRepo(fakegithub.Repo{Name: "o/pushed"}))
	w.git("config", "remote.origin.proxy", "socks5://proxy.example")
	repo := w.repo.With("GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url."+w.hub.RepoDir("o/pushed")+".pushInsteadOf", "GIT_CONFIG_VALUE_0=https://github.com/o/r.git")
	head := w.resolve().Head
	w.must(head.Push(t.Context(), repo, w.commit("file", "two"), "topic", ""))
	if got := w.refs("o/pushed"); got != "refs/heads/topic" {
		t.Errorf("the rewritten URL got %q", got)
	}
	if got, err := head.attach(repo).Output(t.Context(), "config", "remote."+transientRemote+".proxy"); got != "socks5://proxy.example" {
		t.Errorf("the proxy is %q, %v", got, err)
	}
}

func TestRefusedPushNamesItsRemedy(t *testing.T) {
	w := newClone(t)
	head := w.resolve().Head
	w.must(w.hub.ChangeRepo("o/r", func(r *fakegithub.Repo) { r.NoWorkflowScope = true }))
	w.must(head.Push(t.Context(), w.repo, w.commit("file", "two"), "plain", ""))
	commit := w.commit(".github/workflows/ci.yml", "on: push")
	w.wantProblem(head.Push(t.Context(), w.repo, commit, "topic", ""), "-s workflow")
	w.must(w.hub.ChangeRepo("o/r", func(r *fakegithub.Repo) { r.ReadOnly = true }))
	w.wantProblem(head.Push(t.Context(), w.repo, commit, "topic", ""), "gh repo fork")
}

func TestOnlyALackOfRightsIsAnsweredWithAFork(t *testing.T) {
	const status = "\nfatal: unable to access 'https://github.com/o/r.git/': The requested URL returned error: 403"
	for said, want := range map[string]string{
		"remote: The 'o' organization has enabled or enforced SAML SSO." + status: "single sign-on",
		"ERROR: The 'o' organization has enabled or enforced SAML SSO.":           "single sign-on",
		"remote: the `o` organization has an IP allow list enabled" + status:      "a network that the organisation allows",
		"remote: Permission to o/r.git denied to me." + status:                    "gh repo fork",
	} {
		if got := problem.From(Remote{Repo: home}.explain(&git.Error{Stderr: said}, "push to", "")); !strings.Contains(got.Remedy, want) {
			t.Errorf("%q gave %+v", said, got)
		}
	}
}

func TestGitErrorHidesTheToken(t *testing.T) {
	failure := &git.Error{Stderr: "fatal: could not read Password for 'https://s3cret@github.com': \x1b[2J"}
	got := Remote{Repo: home}.explain(failure, "push to", "").Error()
	if strings.Contains(got, "s3cret") || strings.Contains(got, "\x1b") || !strings.Contains(got, "https://github.com") {
		t.Errorf("got %q", got)
	}
}

func TestFetchLeavesAnIncompleteCloneAlone(t *testing.T) {
	for _, option := range []string{"--depth=1", "--filter=blob:none"} {
		t.Run(option, func(t *testing.T) {
			w := newClone(t)
			w.git("--git-dir="+w.hub.RepoDir("o/r"), "config", "uploadpack.allowFilter", "true")
			w.commit("file", "two")
			w.git("push", "origin", "main")
			clone := filepath.Join(t.TempDir(), "clone")
			w.git("clone", option, "file://"+w.hub.RepoDir("o/r"), clone)
			theirs := w.commit("file", "three")
			w.git("push", "origin", "main")
			w.repo.Dir = clone
			w.git("remote", "set-url", "origin", "https://github.com/o/r.git")
			before := w.snapshot()

			store := w.repo.With("GIT_OBJECT_DIRECTORY="+t.TempDir(), "GIT_ALTERNATE_OBJECT_DIRECTORIES="+filepath.Join(clone, ".git", "objects"))
			w.must(w.resolve().Base.Fetch(t.Context(), store, theirs))
			if text, err := store.Output(t.Context(), "show", theirs+":file"); text != "three" || !maps.Equal(before, w.snapshot()) {
				t.Errorf("read %q, %v; or the repository changed", text, err)
			}
		})
	}
}
