package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"forge/e2e/testenv"
	"forge/pkg/text/problem"
)

func newRepository(t *testing.T) Runner {
	t.Helper()
	testenv.IsolateGit(t)
	repo := Runner{Dir: t.TempDir()}
	output(t, repo, "init", "--quiet")
	output(t, repo, "commit", "--allow-empty", "-m", "first")
	return repo
}

func output(t *testing.T, repo Runner, args ...string) string {
	t.Helper()
	text, err := repo.Output(t.Context(), args...)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestHooksDoNotRun(t *testing.T) {
	repo, hooks := newRepository(t), t.TempDir()
	if err := os.WriteFile(filepath.Join(hooks, "pre-commit"), []byte("#!/bin/sh\nexit 1\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	output(t, repo, "config", "core.hooksPath", hooks)
	output(t, repo, "commit", "--allow-empty", "-m", "second")
	if err := repo.Run(t.Context(), "-c", "core.hooksPath="+hooks, "commit", "--allow-empty", "-m", "third"); !Exited(err, 1) {
		t.Errorf("with hooks turned back on, got %v", err)
	}
}

func TestACallersRepositoryIsIgnoredUnlessAskedFor(t *testing.T) {
	repo, other := newRepository(t), newRepository(t)
	output(t, other, "commit", "--allow-empty", "-m", "other")
	otherDir := filepath.Join(other.Dir, ".git")
	t.Setenv("GIT_DIR", otherDir)
	if got := output(t, repo.With("GIT_DIR="+otherDir), "log", "-1", "--format=%s"); got != "other" {
		t.Errorf("asked for, got %q", got)
	}
	if got := output(t, repo, "log", "-1", "--format=%s"); got != "first" {
		t.Errorf("inherited, got %q", got)
	}
}

func TestReplaceRefsHideNothing(t *testing.T) {
	repo := newRepository(t)
	output(t, repo, "replace", "HEAD", output(t, repo, "commit-tree", "-m", "disguise", "HEAD^{tree}"))
	if got := output(t, repo, "log", "--format=%s"); got != "first" {
		t.Errorf("got %q", got)
	}
}

func TestOutputLosesOnlyItsLastNewline(t *testing.T) {
	repo := newRepository(t)
	id, err := repo.Feed(t.Context(), " a\n\n", "hash-object", "-w", "--stdin")
	if err != nil {
		t.Fatal(err)
	}
	if got := Lines(output(t, repo, "cat-file", "blob", id)); !slices.Equal(got, []string{" a", ""}) {
		t.Errorf("got %q", got)
	}
	if got := Lines(output(t, repo, "tag")); got != nil {
		t.Errorf("no output gave %q", got)
	}
}

func TestFailuresSayWhatHappened(t *testing.T) {
	repo := newRepository(t)
	if err := repo.Run(t.Context(), "config", "no.such"); !Exited(err, 1) || Exited(err, 128) || err.Error() != "git config exited with 1" {
		t.Errorf("a silent no gave %v", err)
	}
	if err := repo.Run(t.Context(), "-c", "a.b=c", "log", "absent"); !Exited(err, 128) || !strings.HasPrefix(err.Error(), "git log: fatal: ") {
		t.Errorf("a failure gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := repo.Run(ctx, "status"); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled command gave %v", err)
	}
	t.Setenv("PATH", t.TempDir())
	if err := repo.Run(t.Context(), "status"); err == nil || !strings.Contains(problem.From(err).Remedy, "Install git") {
		t.Errorf("with no git, got %v", err)
	}
}
