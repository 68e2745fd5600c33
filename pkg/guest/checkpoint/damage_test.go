package checkpoint_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/api/guestapi"
	"forge/pkg/guest/checkpoint"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/workspace/repotest"
)

func TestFilesAreSavedWithoutAWorkingRepository(t *testing.T) {
	t.Parallel()
	for _, damage := range testenv.Rows([]string{`rm -rf .git`, `echo junk >.git/HEAD`, `echo junk >.git/index`, `echo '[' >.git/config`, `rm -rf .git/objects/pack`}) {
		t.Run(damage, func(t *testing.T) {
			s := begin(t)
			s.Sh(`git init -q ..; echo 1 >a.txt; git stash -q; echo 2 >b.txt; git commit -qam two`)
			before := s.save()
			s.Sh(damage + `; echo new >new.txt`)
			saved := s.save()
			if saved.Warning != "" || !strings.Contains(saved.Note, "broken") || saved.Head != before.Head || saved.Branch != before.Branch || saved.Stashes != 1 || s.save() != saved {
				t.Fatalf("saved %+v, then %+v and %+v", before, saved, s.last)
			}
			s.resume().Expect(`git status --porcelain; git log -1 --format=%s; git show stash:a.txt`, "?? new.txt", "two", "1")
		})
	}
}

func TestACheckoutThatIsLostBeforeOrAfterACheckpoint(t *testing.T) {
	s := begin(t)
	s.Sh(`rm -rf .git; echo new >new.txt`)
	saved := s.save()
	s.Forge.Expect(`git diff --name-only main saved^1; git rev-parse saved^1^`, "new.txt", s.Snapshot.Commit)
	repotest.Check(t, os.RemoveAll(s.Path))
	if gone := s.save(); gone.Commit != saved.Commit || gone.Warning != "" || !strings.Contains(gone.Note, "deleted") {
		t.Fatalf("saved %+v", gone)
	}
	repotest.Check(t, os.MkdirAll(s.Path+"-moved/.git", 0o700))
	if moved := s.save(); moved.Commit != saved.Commit || !strings.Contains(moved.Warning, "moved") {
		t.Fatalf("saved %+v", moved)
	}
}

func TestWhatCanBeReadOfADamagedRepositoryIsSaved(t *testing.T) {
	t.Parallel()
	for _, damage := range testenv.Rows([]string{
		`: >.git/index`, `: >.git/HEAD`, `: >.git/refs/heads/later`, `: >.git/refs/heads/side; : >.git/refs/stash`,
		`git pack-refs --all; echo '[' >.git/config`,
	}) {
		t.Run(damage, func(t *testing.T) {
			s := beginAfter(parallel(t), `echo '*.key' >.git/info/exclude`)
			s.Sh(`git switch -qc side; echo 1 >a.txt; git commit -qam one; echo old >b.txt; git stash -q`)
			s.save()
			s.Sh(`git switch -qc later; echo 2 >a.txt; git commit -qam two; echo newer >b.txt; git stash -q; echo new >new.txt; touch a.key
				git worktree add -q --detach ../linked; echo linked >../linked/new`)
			s.Sh(damage)
			if saved := s.save(); saved.Warning != "" || saved.Note == "" || len(s.dropped) > 0 {
				t.Fatalf("saved %+v, dropped %+v", saved, s.dropped)
			}
			s.resume().Expect(`git status -sb; git log --format=%s; git show side:a.txt stash@{0}:b.txt stash@{1}:b.txt saved/worktree-1:new`,
				"## later", "?? new.txt", "two", "one", "first", "1", "newer", "old", "linked")
		})
	}
}

func TestACommitWhoseObjectsACrashEmptiedLeavesItsFiles(t *testing.T) {
	s := begin(t)
	s.Sh(`echo 1 >a.txt; git commit -qam one`)
	s.save()
	s.Sh(`echo 2 >a.txt; git commit -qam two; for f in .git/objects/??/* .git/forge-objects/??/*; do rm -f $f; : >$f; done`)
	s.saveWith(func(request *guestapi.SaveRequest) { request.Crashed = true })
	s.resume().Expect(`git status -s; git log --format=%s; cat a.txt`, " M a.txt", "one", "first", "2")
}

func TestFilesThatComeAndGo(t *testing.T) {
	s := begin(t)
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for i := 0; ; i++ {
			select {
			case <-stop:
				return
			default:
				dir := filepath.Join(s.Path, "tmp"+strconv.Itoa(i%40))
				_ = os.RemoveAll(filepath.Join(s.Path, "tmp"+strconv.Itoa((i+20)%40)))
				_ = os.Mkdir(dir, 0o700)
				_ = os.WriteFile(filepath.Join(dir, "f"), []byte(dir), 0o600)
			}
		}
	}()
	defer func() { close(stop); <-stopped }()
	for i := range testenv.Rounds(8) {
		s.Sh(`echo $1 >a.txt`, strconv.Itoa(i))
		if saved := s.save(); saved.Warning != "" {
			t.Fatal(saved.Warning)
		}
		s.Forge.Expect(`git show saved^1:a.txt`, strconv.Itoa(i))
	}
}

func TestARefusedPushIsAnError(t *testing.T) {
	s := begin(t)
	s.Sh(`echo 1 >a.txt`)
	saved, err := checkpoint.Save(t.Context(), s.request(), filepath.Join(s.Forge.Path, "missing"))
	if err == nil || saved.Commit != "" || problem.From(err).Remedy == "" {
		t.Fatalf("saved %+v, %v", saved, err)
	}
	s.Expect(`ls -A ..`, "work")
}

func TestAFileThatCannotBeReadDoesNotStopTheRest(t *testing.T) {
	s := begin(t)
	s.Sh(`echo 1 >a.txt; echo 2 >locked; chmod 0 locked`)
	// Root can read it all the same.
	readable := s.Sh(`cat locked 2>/dev/null || true`) != ""
	if saved := s.save(); strings.Contains(saved.Warning, "locked") == readable {
		t.Fatalf("saved %+v", saved)
	}
	s.Forge.Expect(`git show saved^1:a.txt`, "1")
}
