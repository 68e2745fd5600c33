package checkpoint

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/git"
	"forge/pkg/git/worktree"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// Restore puts a session's work back into a new checkout, and the agent's conversation below its home.
func Restore(ctx context.Context, request guestapi.RestoreRequest, url string) error {
	return worktree.Together(func() error {
		if request.Dir == "" {
			return nil
		}
		if err := restoreWork(ctx, request, url); err != nil {
			return problem.Wrap(err, "cannot restore the session's work", "Try again, or get the work with `forge checkout`.")
		}
		return nil
	}, func() error {
		if request.State == "" {
			return nil
		}
		if err := restoreState(ctx, request.Home, request.State, url); err != nil {
			return problem.Wrap(err, "cannot restore the agent's conversation",
				"Try again, or get the work with `forge checkout` and start a new session on it.")
		}
		return nil
	})
}

func restoreWork(ctx context.Context, request guestapi.RestoreRequest, url string) error {
	repo := at(request.Dir, filepath.Join(request.Dir, ".git"))
	var prepared, pushed []Part
	var gitlinks []string
	err := worktree.Together(
		func() (err error) {
			if err = fetch(ctx, repo, url, request.Saved.Commit); err == nil {
				pushed, err = listPushed(ctx, repo, request.Pushed)
			}
			return err
		},
		func() (err error) { prepared, _, err = listRefs(ctx, repo); return err },
		func() (err error) { gitlinks, _, err = listUnwatched(ctx, repo); return err })
	if err != nil {
		return err
	}
	saved := request.Saved
	if saved.Commit == "" && saved.Head == "" && saved.Branch == "" {
		if saved, err = initialHead(ctx, repo, pushed); err != nil {
			return err
		}
	}
	state, err := readLayout(ctx, repo, saved)
	if err != nil {
		return err
	}
	// A checkpoint lists every branch, so one of the new checkout's that it leaves out was deleted.
	state.addBranches(pushed)
	if saved.Commit == "" {
		state.addBranches(prepared)
		if err := state.carryOver(ctx, repo); err != nil {
			return err
		}
	}
	err = worktree.Together(
		func() error { return state.replaceRefs(ctx, repo, prepared) },
		func() error { return track(ctx, repo, pushed) },
		func() error {
			if err := dropSubmodules(ctx, repo, gitlinks, state.loose); err != nil {
				return err
			}
			return worktree.Show(ctx, repo, state.staged, state.loose)
		})
	if err != nil {
		return err
	}
	return restoreGitState(ctx, repo, filepath.Join(request.Dir, ".git"), state.git)
}

func (l *layout) replaceRefs(ctx context.Context, repo git.Runner, prepared []Part) error {
	var deletions strings.Builder
	for _, branch := range prepared {
		deletions.WriteString("delete refs/heads/" + branch.Label + "\n")
	}
	if _, err := repo.Feed(ctx, deletions.String(), "update-ref", "--stdin"); err != nil {
		return err
	}
	return l.setRefs(ctx, repo)
}

// track gives each pushed branch its upstream.
func track(ctx context.Context, repo git.Runner, pushed []Part) error {
	for _, branch := range pushed {
		for _, setting := range [][2]string{{"remote", "origin"}, {"merge", "refs/heads/" + branch.Label}} {
			if err := repo.Run(ctx, "config", "branch."+branch.Label+"."+setting[0], setting[1]); err != nil {
				return err
			}
		}
	}
	return nil
}

// dropSubmodules clears those of the new checkout's submodules that tree has removed, or holds as files.
// Git deletes nothing inside one, so what the agent deleted would come back.
func dropSubmodules(ctx context.Context, repo git.Runner, gitlinks []string, tree string) error {
	for _, path := range gitlinks {
		entries, err := worktree.ListTree(ctx, repo, "-d", tree, "--", path)
		if err == nil && len(entries) == 0 {
			err = os.RemoveAll(filepath.Join(repo.Dir, path))
		} else if err == nil && entries[0].Mode != worktree.Gitlink {
			err = removeFiles(filepath.Join(repo.Dir, path))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// removeFiles leaves only the repositories below dir.
func removeFiles(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); !entry.IsDir() {
			err = errors.Join(err, os.Remove(path))
		} else if entry.Name() != ".git" {
			err = errors.Join(err, removeFiles(path))
		}
	}
	return err
}

// fetch gets the forge's branches as origin's, and checkpoint too unless it is empty.
func fetch(ctx context.Context, repo git.Runner, url, checkpoint string) error {
	return repo.Run(ctx, append([]string{"fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no",
		"--", url, "+refs/heads/*:refs/remotes/origin/*"}, strings.Fields(checkpoint)...)...)
}

// listPushed skips a branch that the user has deleted from the forge since.
func listPushed(ctx context.Context, repo git.Runner, names []string) ([]Part, error) {
	listed, err := repo.Output(ctx, "for-each-ref", "--format=%(objectname) %(refname:lstrip=3)", "refs/remotes/origin")
	tips := map[string]string{}
	for _, line := range git.Lines(listed) {
		id, name, _ := strings.Cut(line, " ")
		tips[name] = id
	}
	var pushed []Part
	for _, name := range names {
		if tips[name] != "" {
			pushed = append(pushed, Part{Commit: tips[name], Label: name, Kind: Branch})
		}
	}
	return pushed, err
}

// initialHead returns the new checkout's HEAD, for a session that ended before its first checkpoint.
func initialHead(ctx context.Context, repo git.Runner, pushed []Part) (model.Saved, error) {
	status, err := worktree.ReadStatus(ctx, repo)
	for _, branch := range pushed {
		if branch.Label == status.Branch {
			status.Head = branch.Commit
		}
	}
	return model.Saved{Head: status.Head, Branch: status.Branch}, err
}

// carryOver adds the new checkout's uncommitted changes to the layout. They are the user's own, for which
// no checkpoint is made. A path that the agent's commits have changed keeps the agent's version.
func (l *layout) carryOver(ctx context.Context, repo git.Runner) error {
	status, err := worktree.ReadStatus(ctx, repo)
	if err != nil || len(status.Changes) == 0 || l.head == "" {
		return err
	}
	committed := map[string]bool{}
	if err := worktree.Records(ctx, repo, func(path string) error {
		committed[path] = true
		return nil
	}, "diff-tree", "-r", "-z", "--name-only", "--no-renames", status.Head, l.head, "--"); err != nil {
		return err
	}
	var staged []worktree.Entry
	var loose []string
	for _, change := range status.Changes {
		if change.Staged && !committed[change.Path] {
			staged = append(staged, change.Entry)
		}
		if change.Loose && !committed[change.Path] && change.Mode != worktree.Gitlink {
			loose = append(loose, change.Path)
		}
	}
	path := filepath.Join(repo.Dir, ".git", "forge-index")
	defer func() { _ = os.Remove(path) }()
	index, err := worktree.NewIndex(ctx, repo, path, l.head)
	if err != nil {
		return err
	}
	if l.staged, err = index.Tree(ctx, staged...); err != nil {
		return err
	}
	if _, err := index.Add(ctx, loose); err != nil {
		return err
	}
	l.loose, err = index.Tree(ctx)
	return err
}
