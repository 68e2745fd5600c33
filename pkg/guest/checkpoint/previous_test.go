package checkpoint_test

import (
	"strings"
	"testing"

	"forge/pkg/api/guestapi"
	"forge/pkg/guest/checkpoint"
	"forge/pkg/workstation/workspace"
	"forge/pkg/workstation/workspace/repotest"
)

func TestASavedFileStaysSavedWhileItIsOnDisk(t *testing.T) {
	s := beginAfter(parallel(t), `echo lib/ >.gitignore; git add .; git commit -qm ignore`)
	s.Sh(`git init -q app; cd app; mkdir lib; echo code >lib/core.js; git add .; git commit -qm app`)
	s.save()
	s.Dir = s.resume()
	s.Sh(`echo more >app/lib/core.js; git gc -q --prune=now`)
	s.save()
	s.Forge.Expect(`git show saved^1:app/lib/core.js`, "more")
	s.Sh(`rm app/lib/core.js`)
	s.wantNothingToSave()
}

func TestWhatGitPassesOverIsNamed(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		".GIT/f":        `mkdir .GIT; touch .GIT/f`,
		"x/.gitmodules": `mkdir x; ln -s ../a.txt x/.gitmodules`,
		"out":           `mkdir out; touch out/f; chmod 0 out`,
		"app/out":       `git init -q app; mkdir app/out; touch app/out/f; chmod 0 app/out`,
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.Sh(script + `; echo 1 >a.txt`)
			defer s.Sh(`chmod -R u+rwX .`)
			// Root can read a folder all the same.
			readable := s.Sh(`ls out app/out 2>/dev/null || true`) != ""
			if saved := s.save(); strings.Contains(saved.Warning, name) == readable {
				t.Fatalf("saved %+v", saved)
			}
			s.Forge.Expect(`git show saved^1:a.txt`, "1")
		})
	}
}

func TestANewRepositoryKeepsTheOldOnesWork(t *testing.T) {
	s := begin(t)
	s.Sh(`git switch -qc feature; echo 1 >a.txt; git commit -qam one; git switch -q -; echo 2 >a.txt; git commit -qam two
		echo 3 >a.txt; git stash -q; git worktree add -q --detach ../linked; echo 4 >../linked/a.txt`)
	s.save()
	s.Sh(`rm -rf .git; git init -qb feature; git add .; git commit -qm fresh`)
	if saved := s.save(); saved.Warning != "" || s.save() != saved {
		t.Fatalf("saved %+v, then %+v", saved, s.last)
	}
	s.Sh(`echo new >new.txt; git gc -q --prune=now; git fsck`)
	s.save()
	s.resume().Expect(`git log --format=%s; git show $(git branch --list 'earlier-feature-*'):a.txt | cat; git show forge/s:a.txt stash:a.txt saved/earlier-worktree-1:a.txt`,
		"fresh", "1", "2", "3", "4")
}

func TestWhatTheAgentDeletesIsNotCarried(t *testing.T) {
	s := begin(t)
	s.Sh(`git switch -qc feature; echo 1 >a.txt; git commit -qam one; git switch -q -; echo 2 >a.txt; git stash -q`)
	s.save()
	s.Sh(`git branch -qD feature; git stash drop -q`)
	s.wantNothingToSave()
}

func TestAPulledCommitOutlivesItsBranch(t *testing.T) {
	s := begin(t)
	s.Forge.Sh(`git update-ref refs/heads/main $(git commit-tree -p main -m two 'main^{tree}')`)
	s.Sh(`git pull -q --ff-only origin main`)
	if saved := s.save(); saved.Commits != 0 || s.save() != saved {
		t.Fatalf("saved %+v, then %+v", saved, s.last)
	}
	s.Forge.Sh(`git update-ref refs/heads/main main^`)
	s.resume().Expect(`git log --format=%s`, "two", "first")
}

func TestUndoingTheUsersChangesIsSavedButIsNoWork(t *testing.T) {
	t.Parallel()
	for script, want := range map[string][]string{
		`git checkout -q a.txt`:          {"?? junk"},
		`rm junk`:                        {" M a.txt"},
		`git checkout -q a.txt; rm junk`: nil,
	} {
		t.Run(script, func(t *testing.T) {
			s := beginAfter(parallel(t), `echo debug >a.txt; touch junk`)
			s.Sh(script)
			if saved := s.save(); saved.Commit == "" || !saved.Discarded || saved.Unpushed() {
				t.Fatalf("saved %+v", saved)
			}
			s.resume().Expect(`git status --porcelain`, want...)
		})
	}
}

func TestARemovedSubmoduleStaysRemoved(t *testing.T) {
	s := beginAfter(parallel(t), withSubmodule+`; git submodule -q add ../deep kept; git commit -qm kept`)
	s.Sh(`git rm -qf lib; git commit -qm drop; rm kept/b.txt`)
	fresh := s.top.Start(s.top.Sub("user"), workspace.Options{})
	repotest.Check(t, checkpoint.Restore(t.Context(), guestapi.RestoreRequest{Dir: fresh.Path, Saved: s.save()}, s.Forge.Path))
	fresh.Expect(`git status --porcelain; ls; ls kept`, " M kept", "a.txt", "b.txt", "dir", "kept", "a.txt", "dir")
}
