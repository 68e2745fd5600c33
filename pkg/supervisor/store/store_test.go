package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

func openStore(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func addRepository(t *testing.T, s *Store, created int64) gitea.Record {
	t.Helper()
	repo, err := s.AddRepository("app", time.Unix(created, 0), "token")
	if err != nil {
		t.Fatal(err)
	}
	return repo
}

func TestStateSurvivesReopeningAndIsPrivate(t *testing.T) {
	const port model.Setting[int] = "port"
	path := filepath.Join(t.TempDir(), "é ?#%20.db")
	before := openStore(t, path)
	repo := addRepository(t, before, 1)
	addErr := before.AddSession(model.Session{Name: "ann", State: model.Running, Workspace: model.WorkspaceUnsaved})
	_, claimErr := repo.ClaimBranch(model.Branch{Name: "fix", Session: "ann"})
	if err := errors.Join(addErr, claimErr, port.Set(before, 7), before.Close()); err != nil {
		t.Fatal(err)
	}

	after := openStore(t, path)
	if got, err := port.Get(after); got != 7 {
		t.Errorf("the setting is %d, %v", got, err)
	}
	if got, err := after.SessionsWithWorkspace(); len(got) != 1 || got[0].State != model.Running {
		t.Errorf("the sessions are %+v, %v", got, err)
	}
	found, err := after.FindRepository("app", time.Unix(1, 0))
	if branch, branchErr := found.Branch("fix"); branch.Session != "ann" {
		t.Errorf("the branch is %+v, %v", branch, errors.Join(err, branchErr))
	}
	if recreated, err := after.FindRepository("app", time.Unix(2, 0)); recreated.ID != 0 || err != nil {
		t.Errorf("a repository that was made anew has the record %+v, %v", recreated, err)
	}
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if info, err := os.Stat(path + suffix); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s is not private: %v", path+suffix, err)
		}
	}
}

func TestStateThatCannotBeReadIsExplained(t *testing.T) {
	newer, damaged := filepath.Join(t.TempDir(), "newer.db"), filepath.Join(t.TempDir(), "damaged.db")
	s := openStore(t, newer)
	_, err := s.db.Exec(fmt.Sprintf("PRAGMA user_version = %d", len(migrations())+1))
	if err := errors.Join(err, s.Close(), os.WriteFile(damaged, []byte(strings.Repeat("text", 1024)), 0o600)); err != nil {
		t.Fatal(err)
	}
	for path, remedy := range map[string]string{newer: "Upgrade forge", damaged: "move it away"} {
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(problem.From(err).Remedy, remedy) {
			t.Errorf("%s gave %v", path, err)
		}
	}
}

func TestAClaimCoversItsNameAndThoseAboveAndBelow(t *testing.T) {
	s, created := openStore(t, filepath.Join(t.TempDir(), "state.db")), int64(0)
	// Syncing each of the many claims would only slow the test.
	if _, err := s.db.Exec("PRAGMA synchronous = OFF"); err != nil {
		t.Fatal(err)
	}
	parts := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "ab", "A", "é", "%", "_", "1", "1.0", "\xe9"}), 1, 3)
	rapid.Check(t, func(rt *rapid.T) {
		created++
		repo := addRepository(t, s, created)
		var held []model.Branch
		for range 12 {
			claim := model.Branch{Name: strings.Join(parts.Draw(rt, "name"), "/"), Session: rapid.SampledFrom([]string{"", "ann", "bob"}).Draw(rt, "session")}
			want := true
			for _, other := range held {
				if other != claim && (strings.HasPrefix(other.Name+"/", claim.Name+"/") || strings.HasPrefix(claim.Name, other.Name+"/")) {
					want = false
				}
			}
			if got, err := repo.ClaimBranch(claim); got != want || err != nil {
				rt.Fatalf("%+v beside %+v gave %t, %v", claim, held, got, err)
			}
			if want {
				held = append(held, claim)
			}
		}
	})
}

func TestOneOfManyRacingClaimsWins(t *testing.T) {
	repo := addRepository(t, openStore(t, filepath.Join(t.TempDir(), "state.db")), 1)
	var racers sync.WaitGroup
	var winners atomic.Int64
	for i := range 16 {
		racers.Go(func() {
			claimed, err := repo.ClaimBranch(model.Branch{Name: "fix" + strings.Repeat("/a", i%2), Session: fmt.Sprint("s", i)})
			if err != nil {
				t.Error(err)
			} else if claimed {
				winners.Add(1)
			}
		})
	}
	if racers.Wait(); winners.Load() != 1 {
		t.Errorf("%d won", winners.Load())
	}
}

func TestForgettingASessionFreesOnlyItsBranches(t *testing.T) {
	s := openStore(t, filepath.Join(t.TempDir(), "state.db"))
	repo := addRepository(t, s, 1)
	for _, name := range []string{"ann", "bob"} {
		if claimed, err := repo.ClaimBranch(model.Branch{Name: name, Session: name}); !claimed {
			t.Fatal(err)
		}
	}
	if err := s.ForgetSession("ann"); err != nil {
		t.Fatal(err)
	}
	for name, free := range map[string]bool{"ann": true, "bob": false} {
		if claimed, err := repo.ClaimBranch(model.Branch{Name: name, Session: "cy"}); claimed != free || err != nil {
			t.Errorf("%s: got %t, %v", name, claimed, err)
		}
	}
}

func TestStandInsAndReviewsAreReadByRepository(t *testing.T) {
	s := openStore(t, filepath.Join(t.TempDir(), "state.db"))
	repo, other := addRepository(t, s, 1), addRepository(t, s, 2)
	const title = "<é> \"\\ \x00"
	err := errors.Join(repo.AddStandIn("123", "abc"), repo.AddStandIn("def", ""),
		repo.ChangeReview(7, func(review *model.Review) { review.Shown = &model.Content{Title: title} }))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := repo.StandIns(); err != nil || fmt.Sprint(got) != "map[123:abc def:]" {
		t.Errorf("the stand-ins are %v, %v", got, err)
	}
	if got, err := repo.Reviews(); err != nil || len(got) != 1 || got[7].Shown.Title != title {
		t.Errorf("the reviews are %+v, %v", got, err)
	}
	standIns, standInsErr := other.StandIns()
	reviews, err := other.Reviews()
	if standIns == nil || reviews == nil || len(standIns)+len(reviews) > 0 {
		t.Errorf("another repository has %#v and %#v: %v", standIns, reviews, errors.Join(standInsErr, err))
	}
}
