package checkpoint_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/api/guestapi"
	"forge/pkg/guest/checkpoint"
	"forge/pkg/workstation/workspace/repotest"
)

func urgent(request *guestapi.SaveRequest) { request.Urgent = true }

func TestALargeFileFollowsTheRestAndIsKeptAcrossAResume(t *testing.T) {
	s := begin(t)
	s.Sh(`head -c 51000000 /dev/zero >large; echo 1 >a.txt`)
	if saved := s.save(); s.waiting != 1 || !strings.Contains(saved.Note, `"large"`) || saved.Warning != "" {
		t.Fatalf("saved %+v, and %d wait", saved, s.waiting)
	}
	s.Forge.Expect(`git diff --name-only main saved`, "a.txt")
	request := s.request()
	request.Large = true
	_, err := checkpoint.Save(t.Context(), request, s.Forge.Path)
	repotest.Check(t, err)
	if saved := s.save(); s.waiting != 0 || saved.Note != "" {
		t.Fatalf("saved %+v, and %d wait", saved, s.waiting)
	}
	s.Forge.Expect(`git cat-file -s saved:large`, "51000000")
	s.Dir = s.resume()
	s.Sh(`echo 2 >a.txt`)
	s.save()
	s.Forge.Expect(`git cat-file -s saved:large; git show saved:a.txt`, "51000000", "2")
}

func TestAFileThatNoPushCanCarryIsNamedAndTheRestIsSaved(t *testing.T) {
	s := begin(t)
	s.Sh(`dd if=/dev/null of=huge bs=1048576 seek=3000 2>/dev/null; echo 1 >a.txt`)
	if saved := s.save(); !strings.Contains(saved.Warning, `"huge" is too large`) || s.waiting != 0 {
		t.Fatalf("saved %+v, and %d wait", saved, s.waiting)
	}
	s.Forge.Expect(`git diff --name-only main saved`, "a.txt")
}

func TestAChangingFileIsSavedLessOftenAndDoesNotFillTheWorkspace(t *testing.T) {
	s := begin(t)
	s.Sh(`head -c 1500000 /dev/urandom >data`)
	first := s.save()
	// The copy is dated ahead, so that the next is not due however slowly this runs.
	s.Sh(`echo 0 >>data; for memo in .git/forge-large/*; do echo "$(sed 's/"At":"2/"At":"3/' $memo)" >$memo; done`)
	if saved := s.save(); saved.Commit != first.Commit || !strings.Contains(saved.Note, `"data" keeps changing`) {
		t.Fatalf("saved %+v, then %+v", first, saved)
	}
	for range 4 {
		s.Sh(`echo more >>data`)
		s.saveWith(urgent)
	}
	s.Forge.Expect(`git rev-parse saved:data`, s.Sh(`git hash-object data`))
	s.Expect(`find .git -type f -size +1000k | wc -l | tr -d ' '`, "2")
}

func TestAFileThatIsRewrittenWithoutPauseStopsNoCheckpoint(t *testing.T) {
	top := parallel(t)
	for _, size := range []int{200_000, 1_500_000} {
		s := beginIn(top)
		stop, stopped := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(stopped)
			for i := byte(0); ; i++ {
				select {
				case <-stop:
					return
				default:
					_ = os.WriteFile(filepath.Join(s.Path, "busy"), bytes.Repeat([]byte{i}, size), 0o600)
				}
			}
		}()
		halt := func() { close(stop); <-stopped }
		func() {
			defer halt()
			for i := range testenv.Rounds(6) {
				s.Sh(`echo $1 >a.txt`, strconv.Itoa(i))
				if saved := s.saveWith(urgent); saved.Warning != "" || strings.Contains(saved.Note, ".git") {
					t.Fatalf("saved %+v", saved)
				}
				s.Forge.Expect(`git show saved:a.txt`, strconv.Itoa(i))
			}
		}()
		s.saveWith(urgent)
		s.Forge.Expect(`git rev-parse saved:busy`, s.Sh(`git hash-object busy`))
	}
}
