package github

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"forge/pkg/model"
	"forge/pkg/text/pattern"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

// PullState is where a pull request stands.
type PullState string

// The states of a pull request.
const (
	PullOpen   PullState = "open"
	PullClosed PullState = "closed"
	PullMerged PullState = "merged"
)

// Pull is a pull request on GitHub. Hidden characters in its title and body are spelled out, but not in its branches' names.
type Pull struct {
	Repo        Repo
	Number      int64
	URL         string
	State       PullState
	Author      string
	Title, Body string
	// HeadRepo is zero if the fork was deleted.
	HeadRepo               Repo
	HeadBranch, HeadCommit string
	BaseBranch             string
	// MaintainersMayPush lets those who can write to Repo push to HeadBranch in a fork.
	MaintainersMayPush bool
	// Mergeable is nil if the pull request is not open, or GitHub has not worked it out in time.
	Mergeable *bool
}

// String is owner/name#number.
func (p Pull) String() string { return fmt.Sprintf("%s#%d", p.Repo, p.Number) }

// Conflicts reports whether GitHub has found a conflict with the base branch.
func (p Pull) Conflicts() bool { return p.Mergeable != nil && !*p.Mergeable }

var pullURL = pattern.Lazy(`(?i)^<?(?:https?://)?([\w.-]+)/([^/]+/[^/]+)/pulls?/([1-9]\d{0,8})(?:\.diff|\.patch)?(?:[/?#]\S*)?>?$`)

// IsPullURL reports whether text has the form of a pull request's URL, on any host.
func IsPullURL(text string) bool { return pullURL().MatchString(strings.TrimSpace(text)) }

// ParsePullURL takes the URL of any page of a pull request, but only on a host that gh knows, because the user's login will go there.
func ParsePullURL(text string) (Repo, int64, error) {
	match := pullURL().FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return Repo{}, 0, problem.New(fmt.Sprintf("%q is not the URL of a PR", redact(text)),
			"Give one such as https://github.com/OWNER/REPO/pull/12. What is in the forge goes by its number.")
	}
	return parseItem(match[1], match[2], match[3])
}

func parseItem(host, path, digits string) (Repo, int64, error) {
	repo, ok := parsePath(githubHost(host), path)
	if !ok {
		return Repo{}, 0, problem.New(fmt.Sprintf("%s/%s is no repository on a GitHub that gh knows", host, ui.Line(path)),
			"What is in the forge goes by its number. For GitHub Enterprise, run `gh auth login --hostname HOST`.")
	}
	number, err := strconv.ParseInt(digits, 10, 64)
	return repo, number, err
}

// ReadPull reads a pull request in any state.
func (c *Client) ReadPull(ctx context.Context, repo Repo, number int64) (Pull, error) {
	item, err := c.Get(ctx, repo, model.PullRequest, number)
	if err != nil {
		return Pull{}, err
	}
	pull := Pull{
		Repo: repo, Number: number, URL: ui.Line(item.URL), State: PullState(item.State),
		Author: ui.Line(item.User.Login), Title: ui.Line(item.Title), Body: ui.Text(item.Body),
		HeadBranch: item.Head.Branch, HeadCommit: item.Head.Commit, BaseBranch: item.Base.Branch,
		MaintainersMayPush: item.MaintainerCanModify, Mergeable: item.Mergeable,
	}
	if item.Merged() {
		pull.State = PullMerged
	}
	pull.HeadRepo, _ = parsePath(repo.Host, item.Head.Repo.FullName)
	// A repository that was renamed answers under its new name, and is still no fork of itself.
	if item.Head.Repo == item.Base.Repo {
		pull.HeadRepo = repo
	}
	return pull, nil
}
