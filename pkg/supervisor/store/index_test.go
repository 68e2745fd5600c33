package store

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"forge/pkg/model"
)

func TestAFailedJobIsListedUntilSomethingSupersedesIt(t *testing.T) {
	s, queued := openStore(t, filepath.Join(t.TempDir(), "state.db")), time.Unix(1e9, 0)
	for _, job := range []model.Job{
		{Name: "revised", Title: "A", Pull: 1, Failed: true}, {Name: "revised", Title: "A", Pull: 1, Order: "later"},
		{Name: "issue-2", Title: "B", Issue: 2, Failed: true}, {Name: "issue-2-2", Title: "Renamed", Issue: 2, Order: "later"},
		{Name: "task-1", Title: "C", Failed: true}, {Name: "task-2", Title: "C", Order: "later", Failed: true},
		{Name: "twin-1", Title: "D", Failed: true}, {Name: "twin-2", Title: "D"},
		{Name: "resumed", Title: "E", Failed: true}, {Name: "left", Title: "F", Failed: true},
	} {
		job.Slug, job.QueuedAt = "app", queued
		if err := s.AddJob(&job); err != nil {
			t.Fatal(err)
		}
	}
	for name, turn := range map[string]string{"resumed": "", "left": "10/1"} {
		if err := s.AddSession(model.Session{Name: name, Turn: turn, RunAt: queued.Add(time.Minute)}); err != nil {
			t.Fatal(err)
		}
	}
	jobs, err := s.FailedJobs()
	var names []string
	for _, job := range jobs {
		names = append(names, job.Name)
	}
	if err != nil || !slices.Equal(names, []string{"task-2", "twin-1", "left"}) {
		t.Errorf("the failed jobs are %q, %v", names, err)
	}
}
