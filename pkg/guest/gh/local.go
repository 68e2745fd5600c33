package gh

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"

	"forge/pkg/api/guestapi"
	"forge/pkg/git"
	"forge/pkg/guest/advice"
	"forge/pkg/text/issueref"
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

// AdviceOnPush returns what an agent should hear when it pushes tip, or "". A failure to find out holds up no push.
func AdviceOnPush(ctx context.Context, tip string) string {
	text, _ := advice.Load().OnPush(ctx, tip, forgesNumbers)
	return inert(text)
}

// forgesNumbers counts the next number too, which the PR is about to get.
func forgesNumbers() (issueref.Forge, error) {
	about, err := get[guestapi.About](guestapi.AboutPath)
	if err != nil {
		return issueref.Forge{}, err
	}
	items, err := get[[]guestapi.Item](source{}.route("", url.Values{}))
	numbers := issueref.Forge{Last: 1, Slug: path.Base(about.Repository)}
	for _, item := range items {
		numbers.Last = max(numbers.Last, item.Number+1)
	}
	return numbers, err
}
