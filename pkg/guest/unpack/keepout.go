package unpack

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

// KeepOut keeps files that are about to be written out of commits and checkpoints, as Copies does.
// Their names are paths from the checkout, and may lead into another worktree or repository, or into none.
func KeepOut(ctx context.Context, checkout string, names []string) error {
	var kept []string
	own, outer := map[string][]string{}, map[string][]string{}
	for _, name := range names {
		file := filepath.Join(checkout, name)
		for i, top := range worktreesAround(file, checkout) {
			below, _ := filepath.Rel(top, file)
			if i == 0 {
				own[top], kept = append(own[top], below), append(kept, name)
			} else {
				outer[top] = append(outer[top], below)
			}
		}
	}
	for top, files := range own {
		if err := hideSecrets(ctx, git.Runner{Dir: top}, files); err != nil {
			return err
		}
	}
	// A repository takes over the files of one inside it, if that loses its .git.
	for top, files := range outer {
		if rules, err := rulesFile(ctx, git.Runner{Dir: top}); err == nil {
			_ = addRules(rules, files)
		}
	}
	return noteCopied(checkout, kept)
}

// worktreesAround returns the tops of those that hold file, innermost first. The checkout counts even with no .git.
func worktreesAround(file, checkout string) (tops []string) {
	for dir := filepath.Dir(file); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if dir == checkout {
			return append(tops, dir)
		}
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			tops = append(tops, dir)
		}
	}
	return tops
}

// hideSecrets fails unless git then ignores each of names in a worktree.
func hideSecrets(ctx context.Context, repo git.Runner, names []string) error {
	const remedy = "Copy it to a new name, or to a place outside the repository, such as ~/."
	rules, err := rulesFile(ctx, repo)
	if err != nil {
		return err
	}
	if file := untrackedElsewhere(ctx, repo, names); file != "" {
		return problem.New(fmt.Sprintf("git does not ignore %q, and a rule for the secret would hide that too", file), remedy)
	}
	ignored, err := exclude(ctx, repo, rules, names)
	if seen := Without(names, ignored); err == nil && len(seen) > 0 {
		return problem.New(fmt.Sprintf("git does not ignore %q, so the secret would be saved with the work", seen[0]), remedy)
	}
	return err
}

// rulesFile returns a repository's info/exclude, which all its worktrees share.
func rulesFile(ctx context.Context, repo git.Runner) (string, error) {
	file, err := repo.Output(ctx, "rev-parse", "--git-path", "info/exclude")
	if !filepath.IsAbs(file) {
		file = filepath.Join(repo.Dir, file)
	}
	return file, err
}

// untrackedElsewhere returns a new file that has one of names in another of the repository's worktrees.
func untrackedElsewhere(ctx context.Context, repo git.Runner, names []string) (file string) {
	listed, _ := repo.Output(ctx, "worktree", "list", "--porcelain")
	for _, line := range git.Lines(listed) {
		top, isTop := strings.CutPrefix(line, "worktree ")
		if !isTop || top == repo.Dir {
			continue
		}
		_ = worktree.Records(ctx, git.Runner{Dir: top}, func(name string) error {
			if Paths(names).Cover(name) {
				file = filepath.Join(top, name)
			}
			return nil
		}, "ls-files", "-z", "--others", "--exclude-standard")
	}
	return file
}

// CopiedBelow is Copied for a worktree or a repository at dir, with paths from there.
// A copy that dir itself lies in does not count, because all that is in dir is the agent's work.
func CopiedBelow(checkout, dir string) (paths Paths) {
	for _, name := range Copied(checkout) {
		if below, found := strings.CutPrefix(filepath.Join(checkout, name), filepath.Clean(dir)+"/"); found {
			paths = append(paths, below)
		}
	}
	return paths
}
