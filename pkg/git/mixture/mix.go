package mixture

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"forge/pkg/git"
	"forge/pkg/git/worktree"
)

// nonsense is an error in any language.
const nonsense = ")( forge has spoiled this file, to see whether the check reads it \"\n"

// Recipe says which tests a checkout is to have.
type Recipe struct {
	// Tests is the commit that they come from.
	Tests string `json:"tests"`
	// SpoilSince, if set, is a commit. Each test file that Tests has added or changed since is filled with nonsense.
	SpoilSince string `json:"spoilSince,omitempty"`
}

// Mix gives a clean checkout other tests. It commits them, because some checks fail on uncommitted changes.
func Mix(ctx context.Context, repo git.Runner, recipe Recipe, rules Rules) error {
	head, err := repo.Output(ctx, "rev-parse", "HEAD")
	if err != nil {
		return err
	}
	changes, err := list(ctx, repo, head, recipe.Tests)
	if err != nil {
		return err
	}
	if recipe.SpoilSince != "" {
		spoiled, err := spoil(ctx, repo, recipe)
		if err != nil {
			return err
		}
		changes = append(changes, spoiled...)
	}
	var entries strings.Builder
	for _, file := range changes {
		if rules.IsTest(file.path) {
			fmt.Fprintf(&entries, "%s %s\t%s\x00", file.mode, file.id, file.path)
		}
	}
	tree, err := treeWith(ctx, repo, head, entries.String())
	if err != nil {
		return err
	}
	commit, err := worktree.Commit(ctx, repo, tree, []string{head}, time.Now().Unix(), "Take the tests of "+recipe.Tests)
	if err != nil {
		return err
	}
	return repo.Run(ctx, "reset", "--quiet", "--hard", commit)
}

func spoil(ctx context.Context, repo git.Runner, recipe Recipe) (spoiled []change, err error) {
	id, err := repo.Feed(ctx, nonsense, "hash-object", "-w", "--stdin")
	if err != nil {
		return nil, err
	}
	changes, err := list(ctx, repo, recipe.SpoilSince, recipe.Tests)
	for _, file := range changes {
		if isRegular := strings.HasPrefix(file.mode, "100"); isRegular {
			file.id = id
			spoiled = append(spoiled, file)
		}
	}
	return spoiled, err
}

// treeWith returns a commit's tree with other entries. One whose mode is 0 removes its file.
func treeWith(ctx context.Context, repo git.Runner, commit, entries string) (string, error) {
	temp, err := os.MkdirTemp("", "forge-mixture-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(temp) }()
	repo = repo.With("GIT_INDEX_FILE=" + filepath.Join(temp, "index"))
	if err := repo.Run(ctx, "read-tree", commit); err != nil {
		return "", err
	}
	if _, err := repo.Feed(ctx, entries, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	return repo.Output(ctx, "write-tree")
}
