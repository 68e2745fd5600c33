package job

import (
	"errors"
	"path/filepath"
	"testing"

	"forge/pkg/model"
	"forge/pkg/supervisor/store"
)

func TestAJobGetsTheFirstFreeName(t *testing.T) {
	state, err := store.Open(filepath.Join(t.TempDir(), "state.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = state.Close() }()
	for _, name := range []string{"task-1", "task-3", "issue-1", "issue-20"} {
		err = errors.Join(err, state.AddJob(&model.Job{Name: name}))
	}
	if err != nil {
		t.Fatal(err)
	}
	names := jobNames{store: state, taken: map[string]map[string]bool{}}
	for _, c := range []struct{ stem, chosen, want string }{
		{"task", "", "task-2"}, {"task", "", "task-4"}, {"issue-1", "", "issue-1-2"}, {"issue-2", "", "issue-2"}, {"task", "mine", "mine"},
	} {
		if got, err := names.next(c.stem, c.chosen); got != c.want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, c.want)
		}
	}
	if _, err := names.next("task", "task-3"); err == nil {
		t.Error("a job's name was given again")
	}
}
