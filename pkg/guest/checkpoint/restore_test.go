package checkpoint_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
	"forge/pkg/api/guestapi"
	"forge/pkg/guest/checkpoint"
	"forge/pkg/workstation/workspace/repotest"
)

func TestRestore(t *testing.T) {
	t.Parallel()
	for name, script := range testenv.NamedRows(map[string]string{
		"all at once": `git switch -qc 'side/x#1'; echo 1 >a.txt; git commit -qam one; git branch twin; echo 2 >a.txt; git stash -q
			echo 3 >new; git stash -qum 'with a name'; echo 4 >b.txt; git add b.txt; echo 5 >b.txt; echo 6 >loose; rm a.txt`,
		"detached":            `git checkout -q --detach; git commit -q --allow-empty -m one`,
		"orphan":              `git switch -q --orphan new; echo 1 >file`,
		"names that clash":    `git branch -m forge; git branch -qD main; git branch main/x; echo 1 >a.txt`,
		"no checkpoint":       `git switch -qc spare`,
		"no checkpoint, away": `git checkout -q --detach`,
	}) {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.Sh(script)
			saved := s.save()
			fresh := s.resume()
			fresh.Expect(wholeState, s.Sh(wholeState))
			repotest.Same(t, fresh.Contents(false), s.Contents(false))
			if s.Dir = fresh; s.save() != saved {
				t.Fatalf("saved %+v, and after a resume %+v", saved, s.last)
			}
		})
	}
}

func TestRestoreOfPushedWork(t *testing.T) {
	s := begin(t)
	s.Sh(`echo 1 >a.txt; git commit -qam one; git push -q origin HEAD`)
	s.resume(repotest.Branch).Expect(`git status -sb; cat a.txt`, "## forge/s...origin/forge/s", "1")
	s.Sh(`git switch -qc next; echo 2 >a.txt; git commit -qam two; git push -q origin HEAD`)
	s.wantNothingToSave()
	fresh := s.resume(repotest.Branch, "next", "deleted")
	fresh.Expect(wholeState, s.Sh(wholeState))
	fresh.Expect(`git status -sb`, "## next...origin/next")

	s.Forge.Sh(`git update-ref -d refs/heads/next`)
	err := checkpoint.Restore(t.Context(), guestapi.RestoreRequest{Dir: s.Again(s.top).Path, Saved: s.last}, s.Forge.Path)
	if err == nil || !strings.Contains(err.Error(), "no longer has") {
		t.Fatal(err)
	}
}

func TestOtherWorktreesComeBackAsBranches(t *testing.T) {
	s := begin(t)
	s.Sh(`git worktree add -q --detach ../linked; echo linked >../linked/new`)
	s.save()
	s.resume().Expect(`git show saved/worktree-1:new`, "linked")
}

func TestAnyWorkComesBackExactly(t *testing.T) {
	top := parallel(t)
	rapid.Check(t, func(t *rapid.T) {
		s := beginAfter(top.Fresh(t), `echo mine >mine.txt`)
		names := append(rapid.SliceOfN(repotest.Name(), 1, 3).Draw(t, "names"), "a.txt", "dir")
		const commit = `git add -A; git commit -q --allow-empty -m more`
		s.Edit(t, names, commit, commit+`; git switch -qc "b#$(git branch | wc -l | tr -d ' ')"`, `git add -A; git stash -q || true`)
		s.save()
		s.Edit(t, names, `git add -A`)
		s.Sh(`echo agent >agent.txt`)
		s.save()
		fresh := s.resume()
		repotest.Same(t, fresh.Contents(false), s.Contents(false))
		fresh.Expect(wholeState, s.Sh(wholeState))
	})
}

func TestState(t *testing.T) {
	s := begin(t)
	home := s.top.Sub("home")
	request := guestapi.StateRequest{Home: home.Path, Paths: []string{".agent/projects", ".agent/projects/a", "history", "link/secret"}, Ref: "refs/forge/s/state"}
	if commit, err := checkpoint.SaveState(t.Context(), request, s.Forge.Path); commit != "" || err != nil {
		t.Fatalf("with no files: %q, %v", commit, err)
	}
	home.Sh(`mkdir -p .agent/projects/a; cd .agent/projects; git init -q a; printf '1\r\n' >'a/one chat'; touch -t 202001010000 'a/one chat'; echo 2 >a/two
		echo '* text' >.gitattributes; echo '*' >.gitignore; cd ../..; echo 3 >history; echo 4 >.agent/secret; ln -s .agent link; ln -s ../secret .agent/projects/out`)
	commit, err := checkpoint.SaveState(t.Context(), request, s.Forge.Path)
	repotest.Check(t, err)
	s.Forge.Expect(`git rev-list refs/forge/s/state`, commit)

	other := s.top.Sub("other")
	other.Sh(`echo kept >.gitconfig; echo old >history`)
	repotest.Check(t, checkpoint.Restore(t.Context(), guestapi.RestoreRequest{Dir: s.Again(s.top).Path, State: commit, Home: other.Path}, s.Forge.Path))
	other.Expect(`cat .gitconfig history .agent/projects/a/*; ls -A . .agent .agent/projects; find . -type f -mtime +365`, "kept", "3", "1\r", "2",
		".:", ".agent", ".gitconfig", "history", "", ".agent:", "projects", "", ".agent/projects:", ".gitattributes", ".gitignore", "a", "./.agent/projects/a/one chat")

	home.Sh(`dd if=/dev/null of=history bs=1048576 seek=300 2>/dev/null`)
	if _, err := checkpoint.SaveState(t.Context(), request, s.Forge.Path); err == nil || !strings.Contains(err.Error(), "at most 256 MiB") {
		t.Fatal(err)
	}
	request.Paths = []string{"../user"}
	if _, err := checkpoint.SaveState(t.Context(), request, s.Forge.Path); err == nil {
		t.Fatal("a path outside the home was taken")
	}
}
