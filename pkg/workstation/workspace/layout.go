package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/text/problem"
)

type layout struct {
	shallow bool
	gitDir  string
}

// readLayout refuses a repository that the forge could not hold.
func readLayout(ctx context.Context, repo git.Runner) (layout, error) {
	answer, err := repo.Output(ctx, "rev-parse", "--show-object-format", "--is-shallow-repository", "--absolute-git-dir")
	if err != nil {
		return layout{}, err
	}
	// The path is last because it may hold a newline.
	format, rest, _ := strings.Cut(answer, "\n")
	shallow, gitDir, _ := strings.Cut(rest, "\n")
	if format != "sha1" {
		return layout{}, problem.New("this repository uses SHA-256 object ids, and forge works only with SHA-1",
			"Copy it to a new repository with `git fast-export --all` and `git fast-import`, and run forge there.")
	}
	return layout{shallow == "true", gitDir}, nil
}

// operation names the command that the worktree is in the middle of, if there is one.
func (l layout) operation() string {
	for _, sign := range []struct{ file, command string }{
		{"rebase-apply/applying", "am"}, {"rebase-apply", "rebase"}, {"rebase-merge", "rebase"},
		{"MERGE_HEAD", "merge"}, {"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
	} {
		if _, err := os.Lstat(filepath.Join(l.gitDir, sign.file)); err == nil {
			return sign.command
		}
	}
	return ""
}

// checkFinished refuses conflicts, which no tree can hold.
func (s *Snapshot) checkFinished(layout layout, status worktree.Status) error {
	var conflicts []string
	for _, change := range status.Changes {
		if change.Conflict {
			conflicts = append(conflicts, change.Path)
		}
	}
	switch operation := layout.operation(); {
	case len(conflicts) > 0 && operation != "":
		return problem.New(fmt.Sprintf("an unfinished `git %s` has conflicts in %s", operation, nameSome(conflicts)),
			fmt.Sprintf("Resolve them and run `git %s --continue`, or run `git %[1]s --abort`.", operation))
	case len(conflicts) > 0:
		return problem.New("there are unresolved conflicts in "+nameSome(conflicts), "Resolve them, then `git add` each file.")
	case operation != "":
		s.Notices = append(s.Notices, fmt.Sprintf("a `git %s` is unfinished; the session starts from HEAD and cannot continue it", operation))
	}
	return nil
}
