// Package eval picks past commits for agents to redo, keeps the place of a run, and scores it.
package eval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/config/privatefile"
	"forge/pkg/git"
	"forge/pkg/git/mixture"
	"forge/pkg/git/worktree"
	"forge/pkg/model"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

const (
	// MaxTasks bounds one run.
	MaxTasks = 100
	// maxCommits is how far back the search goes, and triesPerTask how many commits it checks for each task that is wanted.
	maxCommits, triesPerTask = 2000, 5
	// maxLines leaves out commits that no message could describe well enough.
	maxLines = 1000
)

// Task is a commit whose tests prove it.
type Task struct {
	model.Task
	Message string `json:"message"`
	// Jobs has the job of each pair that has one, by the pair's key.
	Jobs map[string]Job `json:"jobs,omitempty"`
}

// Job is one of the supervisor's. Its name tells it from another server's job of the same ID.
type Job struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
}

// Title is the first line of the message.
func (t Task) Title() string {
	title, _, _ := strings.Cut(t.Message, "\n")
	return title
}

// Picker finds the tasks of a journal.
type Picker struct {
	Repo    git.Runner
	Rules   mixture.Rules
	Console *ui.Console
	// Prove checks a commit as if it were a PR on its parent, and fills in its ForgeSlug.
	Prove func(context.Context, *model.Task) (model.Check, error)
}

// Pick goes on through the history, newest first, until the journal has its tasks or the search has reached its limits.
func (p Picker) Pick(ctx context.Context, j *Journal) error {
	commits, err := history(ctx, p.Repo, j.Head)
	if err != nil {
		return err
	}
	for _, task := range commits {
		if len(j.Tasks) >= j.Wanted || len(j.Tried) >= j.Wanted*triesPerTask {
			break
		}
		if slices.Contains(j.Tried, task.Commit) {
			continue
		}
		if err := p.try(ctx, j, task); err != nil {
			return err
		}
	}
	if len(j.Tasks) > 0 {
		j.Picked = true
		return j.Save()
	}
	cause := fmt.Sprintf("no commit is usable: none of the last %d changes both code and tests, in at most %d lines, "+
		"while it keeps the old tests and how they are run", len(commits), maxLines)
	remedy := "If forge does not know your test files, name them in FORGE_TESTS."
	if len(j.Tried) > 0 {
		cause = fmt.Sprintf("no commit is usable: of %d that change both code and tests, none is proved by its tests", len(j.Tried))
		remedy = "See the reasons above. The check must pass on old commits too."
	}
	return errors.Join(problem.New(cause, remedy), privatefile.Remove(j.path))
}

func (p Picker) try(ctx context.Context, j *Journal, task Task) error {
	changes, err := mixture.Compare(ctx, p.Repo, task.Parent, task.Commit, p.Rules)
	if err != nil || !couldBeProved(changes) || task.Message == "" {
		return err
	}
	check, err := p.Prove(ctx, &task.Task)
	if err != nil {
		return err
	}
	j.Tried = append(j.Tried, task.Commit)
	outcome := fmt.Sprintf("task %d of %d", len(j.Tasks)+1, j.Wanted)
	switch {
	case check.Proof == model.Proved:
		j.Tasks = append(j.Tasks, task)
	case check.Sought():
		outcome = "left out (" + check.Finding() + ")"
	default:
		outcome = "left out (the check " + check.Detail + ")"
	}
	p.Console.Notice(ui.Line(fmt.Sprintf("%.7s %.50s: %s", task.Commit, task.Title(), outcome)))
	return j.Save()
}

// couldBeProved spares the runs that a proof would take.
func couldBeProved(c mixture.Changes) bool {
	return c.Code && len(c.Tests) > 0 && len(c.Removed)+len(c.Runners)+len(c.Inline) == 0 && c.Lines <= maxLines
}

// history returns the commits that have one parent.
func history(ctx context.Context, repo git.Runner, head string) (tasks []Task, err error) {
	err = worktree.Records(ctx, repo, func(record string) error {
		ids, message, _ := strings.Cut(record, "\n")
		commit, parent, _ := strings.Cut(ids, " ")
		message = strings.ToValidUTF8(strings.TrimSpace(message), "")
		tasks = append(tasks, Task{Task: model.Task{Commit: commit, Parent: parent}, Message: message})
		return nil
	}, "log", "-z", "--date-order", "--no-show-signature", "--encoding=UTF-8", "--format=%H %P%n%B", "--min-parents=1", "--max-parents=1",
		fmt.Sprint("--max-count=", maxCommits), head, "--")
	return tasks, err
}
