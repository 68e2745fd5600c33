package checkpoint_test

import (
	"slices"
	"strings"
	"testing"

	"forge/pkg/workstation/workspace/repotest"
)

func TestNothingToSave(t *testing.T) {
	s := beginAfter(parallel(t), `echo '*.log' >.gitignore; git add .; git commit -qm ignore`)
	s.wantNothingToSave()
	s.Sh(`touch a.txt build.log; git branch spare; git checkout -q --detach`)
	s.wantNothingToSave()
	s.Sh(`git switch -qc work; echo 1 >a.txt; git commit -qam one; git push -q origin work`)
	s.wantNothingToSave()
	s.Forge.Expect(`git for-each-ref refs/forge`)
}

func TestEverythingIsSavedAndNothingDisturbed(t *testing.T) {
	s := begin(t)
	s.Sh(`git switch -qc 'side/x#1'; echo side >a.txt; git commit -qam side; git switch -q -
		echo stashed >a.txt; git stash -q; echo one >b.txt; git commit -qam one
		git worktree add -q --detach ../linked; echo linked >../linked/new
		echo staged >a.txt; git add a.txt; echo loose >a.txt; echo new >new.txt; rm dir/c.txt
		printf '#!/bin/sh\nexit 1' >.git/hooks/pre-push; chmod +x .git/hooks/pre-push; git config commit.gpgsign true; touch .git/index.lock`)
	untouchable := func() map[string]string {
		contents := s.Contents(true)
		for path := range contents {
			if strings.HasPrefix(path, "/.git/forge-") {
				delete(contents, path)
			}
		}
		return contents
	}
	before := untouchable()
	saved := s.save()
	repotest.Same(t, untouchable(), before)
	if saved.Commits != 2 || saved.Stashes != 1 || !saved.Loose || saved.Branch != repotest.Branch || saved.Warning != "" {
		t.Fatalf("saved %+v", saved)
	}
	s.Forge.Expect(`git rev-parse saved^1^; git diff --name-status saved^1^ saved^1`, saved.Head, "M\ta.txt", "D\tdir/c.txt", "A\tnew.txt")
	labels, commits := s.parts()
	if want := []string{"branch side/x#1", "stash stash-0", "other staged", "other worktree-1"}; !slices.Equal(labels, want) {
		t.Fatalf("parts are %q, want %q", labels, want)
	}
	s.Forge.Expect(`git show `+commits["side/x#1"]+`:a.txt `+commits["stash-0"]+`:a.txt `+commits["staged"]+`:a.txt `+commits["worktree-1"]+`:new`,
		"side", "stashed", "staged", "linked")
}

func TestOnlyAChangeMakesANewCheckpoint(t *testing.T) {
	s := begin(t)
	s.Sh(`echo 1 >new.txt`)
	first := s.save()
	s.Sh(`touch new.txt`)
	if again := s.save(); again != first {
		t.Fatalf("saved %+v, then %+v", first, again)
	}
	// Once the file has settled, its time is trusted. An edit that puts the time back must still be seen.
	s.Sh(`sleep 2.1`)
	if settled, trusted := s.save(), s.save(); settled != first || trusted != first {
		t.Fatalf("saved %+v, then %+v and %+v", first, settled, trusted)
	}
	s.Forge.Expect(`git for-each-ref --format='%(refname)' refs/forge`, "refs/forge/s/1")
	for _, change := range []string{`cp -p new.txt ../old; echo 2 >new.txt; touch -r ../old new.txt`, `git add new.txt`, `git switch -qc other`, `chmod +x new.txt`} {
		s.Sh(change)
		if previous := s.last; s.save().Commit == previous.Commit {
			t.Fatalf("%s was not saved", change)
		}
	}
}

func TestALargeFileIsSentOnce(t *testing.T) {
	s := begin(t)
	s.Forge.Sh(`git config receive.unpackLimit 1`)
	s.Sh(`head -c 300000 /dev/urandom >large`)
	s.save()
	s.Sh(`echo 1 >a.txt`)
	s.save()
	s.Forge.Expect(`find objects -name '*.pack' -size +200k | wc -l | tr -d ' '`, "1")
}

func TestTheUsersChangesAreNotTheAgentsWork(t *testing.T) {
	s := beginAfter(parallel(t), `echo 1 >a.txt; git add a.txt; echo 2 >a.txt; echo mine >mine.txt; rm dir/c.txt`)
	s.wantNothingToSave()
	s.Sh(`echo agent >b.txt; git commit -qm agent b.txt; git push -q origin HEAD; git gc -q --prune=now`)
	s.wantNothingToSave()
	s.Forge.Expect(`git for-each-ref refs/forge`)
	s.Sh(`echo more >b.txt`)
	s.save()
	s.Forge.Expect(`git show saved^1:mine.txt saved^1:a.txt saved^1:b.txt`, "mine", "2", "more")
}

func TestSubmodules(t *testing.T) {
	s := beginAfter(parallel(t), withSubmodule)
	s.wantNothingToSave()
	s.Sh(`echo 1 >new.txt`)
	s.save()
	s.Forge.Expect(`git diff --name-only main saved^1`, "new.txt")

	s.Sh(`rm new.txt; echo edit >lib/deep/a.txt`)
	s.save()
	s.Forge.Expect(`git show saved^1:lib/deep/a.txt saved^1:lib/b.txt`, "edit", "b")
	// After a resume the files are in a folder with no .git, where git itself does not look.
	s.Dir = s.resume()
	s.Sh(`echo later >lib/b.txt`)
	s.save()
	s.Forge.Expect(`git show saved^1:lib/deep/a.txt saved^1:lib/b.txt`, "edit", "later")
}

func TestWorkPutAwayInASubmodule(t *testing.T) {
	s := beginAfter(parallel(t), withSubmodule)
	s.Sh(`cd lib; echo stashed >a.txt; git stash -q`)
	s.save()
	_, commits := s.parts()
	s.Forge.Expect(`git show `+commits["lib-stash-0"]+`:a.txt; git diff main saved^1`, "stashed")
	s.Sh(`cd lib; git stash pop -q; git commit -qam inside; cd ..; git commit -qam bump; git push -q origin HEAD`)
	s.save()
	s.Forge.Expect(`git show saved^1:lib/a.txt`, "stashed")
}

func TestInnerRepositoriesAreSavedAsFiles(t *testing.T) {
	s := begin(t)
	s.Sh(`git init -q app; git init -q app/in; git init -q empty; git init -q added; git init -q broken; rm b.txt; git init -q b.txt
		echo '*.log' >app/.gitignore; touch app/main app/x.log app/kept.log app/in/f added/f broken/f b.txt/f; git -C app add -f kept.log
		git -C added add f; git -C added commit -qm f; git add added 2>/dev/null; echo junk >broken/.git/index; mkfifo pipe`)
	s.save()
	s.Forge.Expect(`git ls-tree -r --name-only saved^1`, "a.txt", "added/f", "app/.gitignore", "app/in/f", "app/kept.log", "app/main", "b.txt/f", "broken/f", "dir/c.txt")
}

func TestUnusualStates(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"assumed unchanged": `git update-index --assume-unchanged a.txt`,
		"skipped":           `git update-index --skip-worktree a.txt`,
		"sparse":            `git sparse-checkout set --sparse-index nothing`,
		"shallow":           `git commit -q --allow-empty -m more; git rev-parse HEAD >.git/shallow`,
		"orphan":            `git checkout -q --orphan new`,
		"no index":          `rm .git/index`,
		"made again":        `rm -rf .git; git init -q`,
		"called bare":       `git config core.bare true`,
		"inner worktree":    `git worktree add -q inside`,
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.Sh(script + `; echo edit >a.txt`)
			if saved := s.save(); saved.Warning != "" {
				t.Fatal(saved.Warning)
			}
			s.Forge.Expect(`git show saved^1:a.txt; git ls-tree -r --name-only saved^1`, "edit", "a.txt", "b.txt", "dir/c.txt")
		})
	}
}

func TestAnUnfinishedRebase(t *testing.T) {
	s := begin(t)
	s.Sh(`git switch -qc other; echo 1 >a.txt; git commit -qam one; git switch -q -; echo 2 >a.txt; git commit -qam two
		echo aside >b.txt; ! git rebase --autostash other`)
	saved := s.save()
	_, commits := s.parts()
	s.Forge.Expect(`git show `+commits[repotest.Branch]+`:a.txt `+commits["autostash"]+`:b.txt; git show saved^1:a.txt | grep -c '^<<<<'`, "2", "aside", "1")
	if saved.Branch != "" || saved.Commits != 2 {
		t.Fatalf("saved %+v", saved)
	}
	s.Sh(`git add a.txt; GIT_EDITOR=true git rebase --continue`)
}
