package store

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"forge/pkg/model"
)

func usageOf(t *testing.T, path string) string {
	t.Helper()
	all, err := ReadUsage(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, usage := range all {
		for _, start := range usage.Starts {
			lines = append(lines, strings.TrimSpace(fmt.Sprint(usage.Slug, " ", start.At.Unix(), " ", start.Path, " ", start.Commit)))
		}
	}
	return strings.Join(lines, "; ")
}

func TestUsageHasTheUsersOwnCommitsNewestFirst(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	s := openStore(t, path)
	repo := addRepository(t, s, 5)
	_, err := s.AddRepository("app-at-1", time.Unix(6, 0), "token")
	err = errors.Join(err, s.AddNoHistoryCopy("app", "app-at-1"), repo.AddStandIn("stand-in", "real"), repo.AddStandIn("empty", ""))
	for i, commit := range []string{"one", "two", "one", "stand-in", "empty", "the agent's"} {
		// The zones put the times' text in the opposite order.
		at := time.Unix(int64(10+i), 0).In(time.FixedZone("", -3600*i))
		failure := s.AddSession(model.Session{Name: fmt.Sprint(i), Slug: "app", Path: "/app", RepositoryID: repo.ID, Commit: commit, StartedAt: at})
		err = errors.Join(err, failure)
	}
	failure := s.AddSession(model.Session{Name: "spare", State: model.Starting})
	err = errors.Join(err, failure,
		s.AddJob(&model.Job{Name: "5", Slug: "app", Path: "/app", QueuedAt: time.Unix(15, 0), From: model.BaseCommit{Commit: "the agent's", Fork: "fork"}}),
		s.AddJob(&model.Job{Name: "queued", Slug: "lib", Path: "/lib", QueuedAt: time.Unix(16, 0), From: model.BaseCommit{Commit: "base"}}))
	if err != nil {
		t.Fatal(err)
	}
	const want = "app 15 /app fork; app 14 /app; app 13 /app real; app 12 /app one; app 11 /app two; app 5; lib 16 /lib base"
	if got := usageOf(t, path); got != want {
		t.Errorf("the usage is\n%s\nwant\n%s", got, want)
	}
}

func TestUsageIsReadWithoutMakingOrMigratingTheState(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	if got := usageOf(t, path); got != "" {
		t.Errorf("with no state, the usage is %s", got)
	}
	if _, err := os.Stat(path); err == nil {
		t.Fatal("the state was made")
	}
	old, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	_, err = old.Exec(migrations()[0] + "PRAGMA user_version = 1; INSERT INTO repositories VALUES (1, 'app', 5, 'token')")
	if err = errors.Join(err, old.Close()); err != nil {
		t.Fatal(err)
	}
	before, _ := os.ReadFile(path)
	if got := usageOf(t, path); got != "app 5" {
		t.Errorf("in format 1, the usage is %s", got)
	}
	if after, _ := os.ReadFile(path); string(after) != string(before) {
		t.Error("the state has changed")
	}
}
