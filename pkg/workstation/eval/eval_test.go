package eval

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
	"forge/pkg/api"
	"forge/pkg/git"
	"forge/pkg/model"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/workspace/repotest"
)

func TestMain(m *testing.M) {
	testenv.Seed(200)
	m.Run()
}

func TestTheIntervalIsWilsons(t *testing.T) {
	for _, c := range []struct {
		solved, tasks int
		low, high     float64
	}{{5, 10, 0.23, 0.77}, {0, 10, 0, 0.28}, {10, 10, 0.72, 1}, {81, 263, 0.25, 0.37}, {0, 0, 0, 1}} {
		if low, high := wilson(c.solved, c.tasks); low != c.low || high != c.high {
			t.Errorf("%+v has %v to %v", c, low, high)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		tasks := rapid.IntRange(1, MaxTasks).Draw(t, "tasks")
		solved := rapid.IntRange(0, tasks).Draw(t, "solved")
		if low, high := wilson(solved, tasks); low < 0 || low*float64(tasks) > float64(solved) || high*float64(tasks) < float64(solved) || high > 1 {
			t.Fatalf("%v to %v", low, high)
		}
	})
}

func TestOnlyGradedTasksCount(t *testing.T) {
	var score Score
	used := model.Tokens{Input: 10, Output: 1}
	score.Add(Task{}, api.Job{Grade: model.Grade{Solved: true, Detail: "pass", Model: "m", Tokens: used, Seconds: 3}})
	score.Add(Task{}, api.Job{Grade: model.Grade{Detail: "fail", Model: "m", Tokens: used, Seconds: 60}})
	score.Add(Task{}, api.Job{Status: "failed: no engine"})
	if got := strings.Join(Rows([]Score{score})[1], "|"); got != "|m|1 of 2|9–91%|20|2|1m3s" || score.Results[2].Detail != "failed: no engine" {
		t.Errorf("%s, from %+v", got, score)
	}
}

func TestPickingGoesOnWhereItWasCutOff(t *testing.T) {
	testenv.IsolateGit(t)
	repo := repotest.Dir{T: t, Path: t.TempDir()}.Repo("project")
	head := repo.Sh(`commit() { message=$1; shift; for file; do echo "$message" >> $file; done; git add .; git commit -qm "$message"; }
		commit oldest a a_test.go; commit older a a_test.go; commit 'only code' a; commit 'only tests' a_test.go
		commit 'a runner' a a_test.go Makefile; seq 1000 > big; commit large a_test.go; commit unproved a a_test.go
		git switch -qc side; commit 'on a branch' b b_test.go; git switch -q main; git merge -q --no-ff side; git rev-parse HEAD`)
	path, wanted := filepath.Join(t.TempDir(), "journal"), Journal{Check: "make test", Head: head, Wanted: 2}
	var asked []string
	picker := Picker{Repo: git.Runner{Dir: repo.Path}, Console: &ui.Console{Err: io.Discard}}
	picker.Prove = func(_ context.Context, task *model.Task) (check model.Check, err error) {
		asked = append(asked, repo.Sh("git log -1 --format=%s $1", task.Commit))
		if len(asked) == 3 {
			return check, errors.New("crash")
		}
		if asked[len(asked)-1] != "unproved" {
			check.Proof = model.Proved
		}
		return check, nil
	}
	for _, crashes := range []bool{true, false} {
		journal, err := Open(path, wanted, false)
		repotest.Check(t, err)
		if err := picker.Pick(t.Context(), journal); (err != nil) != crashes {
			t.Fatal(err)
		}
	}
	journal, err := Open(path, wanted, false)
	if err != nil || !slices.Equal(asked, []string{"on a branch", "unproved", "older", "older"}) || len(journal.Tasks) != 2 || !journal.Picked {
		t.Fatalf("it has asked about %q, and has %+v, %v", asked, journal, err)
	}
}

func TestAJournalIsKeptOnlyWhileItFits(t *testing.T) {
	path, first := filepath.Join(t.TempDir(), "journal"), Journal{Check: "make test", Head: "1", Wanted: 2}
	keeps := func(wanted Journal, restart bool) bool {
		journal, err := Open(path, wanted, restart)
		repotest.Check(t, err)
		return len(journal.Tasks) > 0
	}
	journal, _ := Open(path, first, false)
	for _, jobs := range []map[string]Job{nil, {"pair": {ID: 7}}, {"other": {ID: 8}}} {
		journal.Tasks = []Task{{Jobs: jobs}}
		repotest.Check(t, journal.Save())
		if !keeps(first, false) || keeps(first, true) || keeps(Journal{Check: "other", Head: "1", Wanted: 2}, false) ||
			keeps(Journal{Check: "make test", Head: "1", Wanted: 3}, false) || keeps(Journal{Check: "make test", Head: "2", Wanted: 2, Pairs: []string{"pair"}}, false) != (jobs["pair"].ID != 0) {
			t.Errorf("with the jobs %v, the wrong journal is kept", jobs)
		}
	}
	repotest.Check(t, os.WriteFile(path, []byte("{"), 0o600))
	if _, err := Open(path, first, false); err == nil || keeps(first, true) {
		t.Error("a damaged journal is taken")
	}
}

func TestARunThatEndsLeavesTheJobsOfOneThatWasCutOff(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	open := func(pair string) *Journal {
		journal, err := Open(path, Journal{Pairs: []string{pair}}, false)
		repotest.Check(t, err)
		return journal
	}
	ended := open("ended")
	ended.Tasks = []Task{{Jobs: map[string]Job{"cut off": {ID: 7}, "ended": {ID: 8}}}}
	repotest.Check(t, ended.Finish())
	if open("ended").HasJobs() || !open("cut off").HasJobs() {
		t.Errorf("it keeps %+v", open("ended").Tasks)
	}
}
