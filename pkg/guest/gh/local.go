package gh

import (
	"context"
	"errors"
	"fmt"

	"forge/pkg/git"
)

func runGit(args ...string) (string, error) {
	return git.Runner{}.Output(context.Background(), args...)
}

func currentBranch() (string, error) {
	branch, err := runGit("branch", "--show-current")
	if err == nil && branch == "" {
		return "", errors.New("gh: HEAD is not on a branch. Make one with `git switch -c NAME`")
	}
	return branch, err
}

// fetchBranch brings a branch of the forge up to date in the checkout, and returns its ref there.
func fetchBranch(name string) (string, error) {
	ref := "refs/remotes/origin/" + name
	if _, err := runGit("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "origin", "+refs/heads/"+name+":"+ref); err != nil {
		return "", fmt.Errorf("gh: cannot fetch the branch %q: %w\nIn the checkout, `git ls-remote origin` lists the forge's branches", name, err)
	}
	return ref, nil
}
