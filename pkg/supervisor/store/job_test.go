package store

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"forge/pkg/model"
)

func withJobs(t *testing.T, jobs ...model.Job) *Store {
	t.Helper()
	s := openStore(t, filepath.Join(t.TempDir(), "state.db"))
	for _, job := range jobs {
		if err := s.AddJob(&job); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func TestJobsAreFoundByOrderIssueAndName(t *testing.T) {
	s := withJobs(t,
		model.Job{Name: "issue-1", Order: "a", Slug: "mine", Issue: 1, Origin: "hub/7"},
		model.Job{Name: "task-1", Order: "b", Slug: "mine"},
		model.Job{Name: "issue-1-2", Order: "a", Slug: "other", Issue: 1, Origin: "hub/7"},
		model.Job{Name: "issue-100001", Order: "c", Slug: "mine", Issue: 100001, Origin: "hub/7"},
		model.Job{Name: "issue-1", Order: "c", Slug: "mine", Issue: 1},
	)
	ids := func(jobs []model.Job, err error) string {
		var found []int64
		for _, job := range jobs {
			found = append(found, job.ID)
		}
		return fmt.Sprint(found, err)
	}
	for _, c := range []struct{ name, got, want string }{
		{"an order", ids(s.JobsOfOrder("a")), "[1 3] <nil>"},
		{"an issue", ids(s.JobsOnIssue("mine", 1, "")), "[1 5] <nil>"},
		{"an issue and its other copies", ids(s.JobsOnIssue("mine", 1, "hub/7")), "[1 4 5] <nil>"},
		{"no issue", ids(s.JobsOnIssue("mine", 0, "")), "[] <nil>"},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, c.got, c.want)
		}
	}
	names, err := s.JobNames("issue-1")
	if slices.Sort(names); err != nil || !slices.Equal(names, []string{"issue-1", "issue-1-2"}) {
		t.Errorf("the names are %q, %v", names, err)
	}
}

func TestNoLookupOfJobsReadsThemAll(t *testing.T) {
	s := withJobs(t)
	for query, indexes := range map[string][]string{
		jobsOfOrder: {"jobs_by_order (<expr>=?)"},
		jobsOnIssue: {"jobs_by_issue (<expr>=? AND <expr>=?)", "jobs_by_origin (<expr>=? AND <expr>=?)"},
		jobNames:    {"jobs_by_name (<expr>>? AND <expr><?)"},
	} {
		rows, err := s.db.Query("EXPLAIN QUERY PLAN "+query, "a", 1, "b")
		if err != nil {
			t.Fatal(err)
		}
		steps, err := collect(rows, nil, func(step *string) error { return rows.Scan(new(int), new(int), new(int), step) })
		plan := strings.Join(steps, "\n")
		if err != nil || strings.Contains(plan, "SCAN jobs") || slices.ContainsFunc(indexes, func(index string) bool { return !strings.Contains(plan, index) }) {
			t.Errorf("%s\nis planned as (%v):\n%s", query, err, plan)
		}
	}
}
