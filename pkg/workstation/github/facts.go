package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"forge/pkg/text/problem"
)

// Facts is what GitHub says about a repository, for this login.
type Facts struct {
	FullName      string `json:"full_name"`
	DefaultBranch string `json:"default_branch"`
	HasIssues     bool   `json:"has_issues"`
	Archived      bool   `json:"archived"`
	Permissions   struct {
		Push bool `json:"push"`
	} `json:"permissions"`
	// Source is the repository that a fork descends from.
	Source struct {
		FullName string `json:"full_name"`
	} `json:"source"`
}

// Facts reads a repository.
func (c *Client) Facts(ctx context.Context, repo Repo) (Facts, error) {
	facts, _, err := call[Facts](ctx, c, request{method: http.MethodGet, path: "repos/" + repo.FullName(), subject: repo.String()})
	return facts, err
}

// Check finds, without writing, what would stop an item of this kind from being created at dest.
func (c *Client) Check(ctx context.Context, dest Destination, kind Kind) error {
	base, err := c.Facts(ctx, dest.Base.Repo)
	if err != nil {
		return err
	}
	head := base
	if !dest.Head.Is(dest.Base.Repo) {
		if head, err = c.Facts(ctx, dest.Head.Repo); err != nil {
			return err
		}
	}
	switch {
	// This holds for issues too: a private copy often keeps a public project as its upstream.
	case cmp.Or(head.Source.FullName, head.FullName) != cmp.Or(base.Source.FullName, base.FullName):
		return problem.New(fmt.Sprintf("%s is not a fork of %s, so forge cannot tell which of them is meant", dest.Head.Repo, dest.Base.Repo),
			"Choose one with --remote, and check that git's remote.pushDefault does not name the other.")
	case base.Archived:
		return archived(dest.Base.Repo)
	case kind == Issue && !base.HasIssues:
		return problem.New(fmt.Sprintf("issues are disabled in %s", dest.Base.Repo),
			fmt.Sprintf("Run `gh repo edit %s --enable-issues`, or choose another repository with --remote.", dest.Base.Repo))
	case kind == Pull && head.Archived:
		return archived(dest.Head.Repo)
	case kind == Pull && !head.Permissions.Push:
		return problem.New(fmt.Sprintf("%s may not push to %s", c.login, dest.Head.Repo), forkRemedy(dest.Head.Repo))
	}
	return nil
}

func archived(repo Repo) error {
	return problem.New(fmt.Sprintf("%s is archived", repo),
		fmt.Sprintf("Run `gh repo unarchive %s`, or choose another repository with --remote.", repo))
}
